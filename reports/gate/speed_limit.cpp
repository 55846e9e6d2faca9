#include "reports/gate/speed_limit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cases/text.hpp"

namespace attndiff {
namespace {

/// What the quickest of many calls differs by from one process to the next, however short the call.
constexpr double kDeviceNoiseSeconds = 5e-6;
/// The wall clock also counts the wait for the GPU to be seen to finish.
constexpr double kGpuWallNoiseSeconds = 20e-6;
constexpr double kCpuNoiseSeconds = 1e-3;
/// A GPU's clock runs while the host launches the kernel, and the host's pace varies far more.
constexpr double kNoisyShareOfLaunch = 0.5;
/// A host that works for longer than this is waiting for the GPU.
constexpr double kLongestLaunchSeconds = 400e-6;

double noise_seconds(const CallTimes& earlier, bool by_device, bool on_gpu) {
  if (!on_gpu) return kCpuNoiseSeconds;
  return (by_device ? kDeviceNoiseSeconds : kGpuWallNoiseSeconds) +
         kNoisyShareOfLaunch * std::min(earlier.cpu_seconds, kLongestLaunchSeconds);
}

/// Cards of different makes may share a name such as "AMD Radeon Graphics".
std::string machine_of(const RunRecord& run, const ImplementationRecord& record) {
  if (record.gpu.empty()) {
    return fmt::format("{} threads of the CPU {}", fact_named(run.host, "threads"),
                       in_quotes(fact_named(run.host, "cpu")));
  }
  const std::string target =
      fact_named(record.gpu_facts.empty() ? run.gpu : record.gpu_facts, "architecture");
  return in_quotes(record.gpu) + " (" + target.substr(0, target.find(':')) + ")";
}

}  // namespace

CallTimes times_of(const StoredResult& result) {
  return {result.wall_seconds, result.cpu_seconds, result.device_seconds};
}

bool is_timed(const ResultKind& kind, const CallTimes& times) {
  return kind.reruns_equal.has_value() && times.wall_seconds > 0;
}

SpeedLimit::SpeedLimit(const CallTimes& earlier, const CallTimes& now, const ResultKind& kind,
                       double factor)
    : by_device_(kind.device == "gpu" && earlier.device_seconds > 0 && now.device_seconds > 0),
      earlier_seconds_(seconds_of(earlier)),
      most_seconds_(
          std::max(factor * earlier_seconds_,
                   earlier_seconds_ + noise_seconds(earlier, by_device_, kind.device == "gpu"))),
      is_set_by_noise_(most_seconds_ > factor * earlier_seconds_) {}

std::string SpeedLimit::excess_text(const CallTimes& times) const {
  return fmt::format("{} time went from {:.3f} ms to {:.3f} ms, which is {:.2f} times as long",
                     by_device_ ? "device" : "wall", 1e3 * earlier_seconds_,
                     1e3 * seconds_of(times), seconds_of(times) / earlier_seconds_);
}

Pace pace_of(const StoredResult& before, const StoredResult& after, double factor) {
  if (!before.kind->has_right_output() || !after.kind->has_right_output()) return Pace::moot;
  const CallTimes times = times_of(after);
  if (!is_timed(*before.kind, times_of(before)) || !is_timed(*after.kind, times))
    return Pace::untimed;
  const SpeedLimit limit(times_of(before), times, *after.kind, factor);
  if (!limit.is_exceeded_by(times))
    return limit.is_set_by_noise() ? Pace::kept_within_noise : Pace::kept;
  return after.kind->outcome_of(kBaselineTimeCheck) == Verdict::slow ? Pace::too_slow
                                                                     : Pace::unconfirmed;
}

std::optional<std::string> why_times_differ(const RunRecord& baseline, const RunRecord& run) {
  if (fact_named(baseline.settings, "--repeat") == "0")
    return "the baseline ran with --repeat 0, so it has only the times of first calls";
  for (const ImplementationRecord& now : run.implementations) {
    const auto old =
        std::ranges::find(baseline.implementations, now.name, &ImplementationRecord::name);
    if (old == baseline.implementations.end() || !old->problem.empty() || !now.problem.empty())
      continue;
    if (machine_of(baseline, *old) == machine_of(run, now)) continue;
    return fmt::format("{} ran on {} in the baseline, and now on {}", now.name,
                       machine_of(baseline, *old), machine_of(run, now));
  }
  return std::nullopt;
}

}  // namespace attndiff
