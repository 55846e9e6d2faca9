#include "harness/process/worker_process.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "cases/text.hpp"
#include "harness/process/interruption.hpp"

namespace attndiff {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Seconds kPollInterval{0.05};
constexpr Seconds kExitLimit{1};
/// For generating inputs and scanning outputs, which on a large case can outlast a kernel by far.
constexpr Seconds kOwnWorkLimit{1800};
/// For one stretch in an implementation, however long compilers have run in it.
constexpr Seconds kCompileLimit{3 * 3600};
constexpr size_t kKeptOutputBytes = 2000;

/// Of all workers, since one may be waiting for a lock on what another is building.
std::atomic<uint64_t> compiling_reports = 0;

/// A scheduler that ends a job signals each of its processes in turn, and may reach a worker before
/// the driver. That is no crash, and --resume would keep it as one.
void await_interruption(int signal_of_worker) {
  const bool was_stopped = std::ranges::count(kStopSignals, signal_of_worker) > 0;
  // A launcher may hide the signal behind any status.
  const Seconds grace{was_stopped ? 2 : signal_of_worker == 0 ? 0.2 : 0};
  const Clock::time_point start = Clock::now();
  for (throw_if_interrupted(); Clock::now() - start < grace; throw_if_interrupted())
    std::this_thread::sleep_for(kPollInterval);
}

}  // namespace

bool WorkerProcess::pump(std::string_view& unsent, Seconds limit) {
  const ChildProcess::Traffic traffic = child_.exchange(unsent, limit);
  decoder_.feed(traffic.output);
  if (!traffic.errors.empty()) {
    if (log_) log_(traffic.errors);
    printed_ += traffic.errors;
    printed_.erase(0, printed_.size() - std::min(printed_.size(), kKeptOutputBytes));
  }
  return !traffic.output.empty() || !traffic.errors.empty();
}

std::string WorkerProcess::last_words() const {
  const std::vector<std::string> lines = split(printed_, "\n");
  if (lines.empty()) return {};
  return "; it last printed: " + lines.back() + (lines.size() > 1 ? "\n" + printed_ : "");
}

Message WorkerProcess::converse(const Message& request, Seconds limit, const ReplySinks& sinks) {
  std::string frame = encode_frame(request);
  std::string_view unsent = frame;
  printed_.clear();
  if (sinks.on_piece || std::holds_alternative<OutputPiece>(request)) child_.widen_pipes();
  bool in_implementation = !std::holds_alternative<RunRequest>(request);
  Seconds waited{0};
  Seconds excused{0};
  uint64_t reports_seen = compiling_reports;
  for (Clock::time_point before = Clock::now();;) {
    throw_if_interrupted();
    const bool was_busy = pump(unsent, kPollInterval);
    // A long gap here means that the whole job was suspended, which is no hang.
    const Clock::time_point now = Clock::now();
    waited += std::min<Seconds>(now - std::exchange(before, now), 20 * kPollInterval);
    try {
      while (std::optional<Message> message = decoder_.next()) {
        if (auto* record = std::get_if<CallRecord>(&*message);
            record != nullptr && sinks.on_record) {
          sinks.on_record(std::move(*record));
          continue;
        }
        if (auto* piece = std::get_if<OutputPiece>(&*message); piece != nullptr && sinks.on_piece) {
          const bool is_awaited = piece->bytes_in_window > 0;
          sinks.on_piece(std::move(*piece));
          if (is_awaited) unsent = frame = encode_frame(PieceTaken{});
          continue;
        }
        if (std::holds_alternative<Compiling>(*message)) {
          ++compiling_reports;
          continue;
        }
        const Phase* phase = std::get_if<Phase>(&*message);
        if (phase == nullptr) return std::move(*message);
        in_implementation = phase->in_implementation;
        if (!in_implementation && sinks.on_progress) sinks.on_progress();
        waited = excused = {};
      }
    } catch (const ProtocolError& error) {
      throw WorkerLost(Verdict::crash, error.what());
    }
    if (const std::optional<std::string> ending = was_busy ? std::nullopt : child_.ending()) {
      if (pump(unsent, {})) continue;
      await_interruption(child_.ending_signal());
      throw WorkerLost(Verdict::crash, "the worker " + *ending + last_words());
    }
    if (const uint64_t reports = compiling_reports;
        std::exchange(reports_seen, reports) != reports && excused < kCompileLimit)
      excused += std::exchange(waited, {});
    const Seconds allowed = in_implementation ? limit : std::max(limit, kOwnWorkLimit);
    if (waited > allowed) {
      throw WorkerLost(Verdict::hang,
                       fmt::format("no answer within {:.3g} s{}", allowed.count(), last_words()));
    }
  }
}

void WorkerProcess::await_exit() {
  std::string_view nothing;
  const Clock::time_point start = Clock::now();
  while (Clock::now() - start < kExitLimit && (pump(nothing, kPollInterval) || !child_.ending())) {
  }
}

}  // namespace attndiff
