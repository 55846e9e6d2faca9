#include "harness/judge/speed/baseline_pace.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>

#include "harness/judge/speed/time_again.hpp"
#include "harness/process/interruption.hpp"

namespace attndiff {
namespace {

/// A round is the quickest of as many reruns as fit in this time.
constexpr double kSecondsOfRound = 0.02;
constexpr double kLeastRerunsOfRound = 2;
constexpr double kMostRerunsOfRound = 20;
constexpr int kQuietRoundsNeeded = 3;
/// Before each round, so that a burst of other work can end and a hot GPU regain its clock. It
/// doubles whenever the machine is found busy.
constexpr std::chrono::milliseconds kFirstPause{10};
constexpr std::chrono::milliseconds kLongestPause{320};

CallTimes times_of(const Measurement& measured) {
  return {measured.wall_seconds, measured.cpu_seconds, measured.device_seconds};
}

std::optional<CallTimes> time_round(const Case& c, Implementation& implementation,
                                    const CallTimes& known) {
  const double reruns =
      std::clamp(kSecondsOfRound / known.wall_seconds, kLeastRerunsOfRound, kMostRerunsOfRound);
  const std::optional<Timing> timing = time_again(c, implementation, static_cast<int64_t>(reruns));
  if (!timing) return std::nullopt;
  return CallTimes{timing->wall_seconds, timing->cpu_seconds, timing->device_seconds};
}

/// Keeps the quicker time. `inconclusive` if there was no output.
Verdict time_suspect(Result& suspect, Implementation& implementation, const SpeedLimit& limit) {
  if (!suspect.measured) return Verdict::inconclusive;
  Measurement& measured = *suspect.measured;
  const auto again = time_round(suspect.axes, implementation, times_of(measured));
  if (!again) return Verdict::inconclusive;
  if (limit.seconds_of(*again) < limit.seconds_of(times_of(measured))) {
    measured.wall_seconds = again->wall_seconds;
    measured.cpu_seconds = again->cpu_seconds;
    measured.device_seconds = again->device_seconds;
  }
  return limit.is_exceeded_by(times_of(measured)) ? Verdict::slow : Verdict::pass;
}

int octave_of(const Result& result) {
  return result.measured ? std::ilogb(result.measured->wall_seconds) : 0;
}

}  // namespace

void BaselinePace::check(Result& result, Implementation& implementation, SharedMachine* machine,
                         const FailurePolicy& policy) {
  const StoredResult* before = baseline_.find(result.implementation, case_id(result.axes));
  if (before == nullptr || !result.measured) return;
  const Measurement& measured = *result.measured;
  const ResultKind kind(result);
  if (!before->kind->has_right_output() || !is_timed(*before->kind, times_of(*before)) ||
      !is_timed(kind, times_of(measured)))
    return;
  const SpeedLimit limit(times_of(*before), times_of(measured), kind, factor_);
  Verdict outcome = limit.is_exceeded_by(times_of(measured)) ? Verdict::slow : Verdict::pass;
  // Most suspects are cleared without stopping the other lanes.
  if (outcome == Verdict::slow) {
    const auto sharing =
        machine != nullptr ? machine->share() : std::shared_lock<std::shared_mutex>();
    outcome = time_suspect(result, implementation, limit);
  }
  if (outcome != Verdict::pass) {
    const auto alone = machine != nullptr ? machine->take() : std::unique_lock<std::shared_mutex>();
    outcome = confirm(result, implementation, limit);
  }

  const CallTimes times = times_of(measured);
  if (outcome == Verdict::slow) {
    result.add_remark(kBaselineTimeCheck, outcome,
                      "against the baseline, its " + limit.excess_text(times), policy);
    return;
  }
  // A time that is in doubt says nothing of the output, so the verdict stays.
  result.checks.push_back({kBaselineTimeCheck, outcome});
  if (outcome != Verdict::pass) return;
  witnesses_[result.implementation].insert_or_assign(
      octave_of(result), Witness{result.axes, times, SpeedLimit(times, times, kind, factor_)});
}

const BaselinePace::Witness* BaselinePace::witness_for(const Result& suspect) const {
  const auto own = witnesses_.find(suspect.implementation);
  if (own == witnesses_.end()) return nullptr;
  const auto distance = [&](const auto& entry) {
    return std::abs(entry.first - octave_of(suspect));
  };
  return &std::ranges::min_element(own->second, {}, distance)->second;
}

Verdict BaselinePace::confirm(Result& suspect, Implementation& implementation,
                              const SpeedLimit& limit) const {
  const Witness* witness = witness_for(suspect);
  const auto is_quiet = [&] {
    if (witness == nullptr) return true;
    const auto again = time_round(witness->axes, implementation, witness->times);
    return again && !witness->limit.is_exceeded_by(*again);
  };
  int quiet_rounds = 0;
  for (auto pause = kFirstPause; pause <= kLongestPause;) {
    throw_if_interrupted();
    std::this_thread::sleep_for(pause);
    const Verdict outcome = time_suspect(suspect, implementation, limit);
    if (outcome != Verdict::slow) return outcome;
    if (!is_quiet()) {
      pause *= 2;
    } else if (++quiet_rounds == kQuietRoundsNeeded) {
      return Verdict::slow;
    }
  }
  return Verdict::inconclusive;
}

}  // namespace attndiff
