#include "harness/judge/speed/speed_watch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/judge/repro_command.hpp"
#include "harness/judge/speed/time_again.hpp"

namespace attndiff {
namespace {

constexpr const char* kOnDeviceCheck = "on_device";
constexpr const char* kCliffCheck = "cliff";
constexpr const char* kPaceCheck = "pace";

constexpr int kConfirmingRounds = 3;

/// The suspect's quickest time against the yardstick's quickest, if it is exceeded in each round.
std::optional<std::string> time_in_turn(const Result& suspect, Implementation& implementation,
                                        Yardstick yardstick, Implementation& other) {
  double least = suspect.measured->wall_seconds;
  double least_of_other = yardstick.seconds;
  for (int round = 0; round < kConfirmingRounds; ++round) {
    const std::optional<Timing> again = time_again(suspect.axes, implementation);
    if (!again) return std::nullopt;
    least = std::min(least, again->wall_seconds);
    if (!yardstick.is_exceeded_by(least)) return std::nullopt;
    const std::optional<Timing> other_again = time_again(yardstick.axes, other);
    if (!other_again) return std::nullopt;
    yardstick.seconds = other_again->wall_seconds;
    least_of_other = std::min(least_of_other, yardstick.seconds);
    if (!yardstick.is_exceeded_by(least)) return std::nullopt;
  }
  return fmt::format("it takes {:.3g} ms, {:.3g}x the {:.3g} ms of", 1e3 * least,
                     least / least_of_other, 1e3 * least_of_other);
}

}  // namespace

std::optional<std::string> SpeedWatch::confirm(const Result& suspect,
                                               Implementation& implementation,
                                               const Yardstick& yardstick,
                                               Implementation& other) const {
  if (machine_ == nullptr) return time_in_turn(suspect, implementation, yardstick, other);
  // Most suspects are cleared without stopping the other lanes.
  if (const auto sharing = machine_->share();
      !time_in_turn(suspect, implementation, yardstick, other))
    return std::nullopt;
  const auto alone = machine_->take();
  return time_in_turn(suspect, implementation, yardstick, other);
}

void SpeedWatch::check(Result& result, Implementation& implementation, Implementation* pacer) {
  if (result.has_right_output()) {
    if (baseline_) baseline_->check(result, implementation, machine_, settings_.policy);
    check_on_device(result, implementation);
    check_cliff(result, implementation);
    if (pacer != nullptr && pacer != &implementation) check_pace(result, implementation, *pacer);
  }
  remember(result, pacer == &implementation);
}

void SpeedWatch::remember(const Result& result, bool is_of_pacer) {
  if (!result.has_right_output()) return;
  const double seconds = result.measured->wall_seconds;
  if (is_of_pacer && settings_.max_slowdown)
    pace_ = {result.axes, seconds, 1, *settings_.max_slowdown};
  if (std::ranges::count(result.checks, Verdict::slow, &CheckOutcome::verdict) == 0)
    histories_[result.implementation].add(result.axes, seconds);
}

void SpeedWatch::check_on_device(Result& result, Implementation& implementation) const {
  // An adapter that uploads for itself spends host time on that.
  if (!implementation.on_gpu() || implementation.loaded().uploads_itself) return;
  std::optional<Timing> timing =
      Timing{result.measured->wall_seconds, result.measured->cpu_seconds};
  for (int round = 0; round < kConfirmingRounds && timing && timing->kept_host_busy(); ++round)
    timing = time_again(result.axes, implementation);
  if (!timing || !timing->kept_host_busy())
    return result.add_check(kOnDeviceCheck, Verdict::pass, "");
  result.add_remark(kOnDeviceCheck, Verdict::slow,
                    fmt::format("the host's CPU works for {:.3g} ms in a call of {:.3g} ms: the "
                                "work seems to run on the host, not the GPU",
                                1e3 * timing->cpu_seconds, 1e3 * timing->wall_seconds),
                    settings_.policy);
}

void SpeedWatch::check_cliff(Result& result, Implementation& implementation) {
  const CostHistory& history = histories_[result.implementation];
  for (const Yardstick& yardstick :
       history.exceeded_by(result.axes, result.measured->wall_seconds)) {
    if (const std::optional<std::string> finding =
            confirm(result, implementation, yardstick, implementation)) {
      const std::string message = fmt::format("{} [{}], for at most {:.3g}x the work", *finding,
                                              case_text(yardstick.axes), yardstick.growth);
      if (result.add_remark(kCliffCheck, Verdict::slow, message, settings_.policy))
        result.repro = repro_command(settings_, {yardstick.axes, result.axes}, {&implementation});
      return;
    }
  }
}

void SpeedWatch::check_pace(Result& result, Implementation& implementation,
                            Implementation& pacer) const {
  if (!pace_ || pace_->axes != result.axes) return;
  std::optional<std::string> finding;
  if (pace_->is_exceeded_by(result.measured->wall_seconds))
    finding = confirm(result, implementation, *pace_, pacer);
  if (!finding) return result.add_check(kPaceCheck, Verdict::pass, "");
  if (result.add_remark(kPaceCheck, Verdict::slow, *finding + " " + pacer.config().name,
                        settings_.policy))
    result.repro = repro_command(settings_, {result.axes}, {&pacer, &implementation});
}

}  // namespace attndiff
