// The rule of --fail-slower. A sweep applies it to find what to time again, and the gate to judge
// what was stored.
#pragma once

#include <optional>
#include <string>

#include "reports/store/run_record.hpp"
#include "reports/store/stored_results.hpp"

namespace attndiff {

/// `slow` where timing a result again confirmed that it is past its limit, and `inconclusive` where
/// the machine was too busy to tell.
inline constexpr const char* kBaselineTimeCheck = "baseline_time";

struct CallTimes {
  double wall_seconds = 0;
  double cpu_seconds = 0;
  double device_seconds = 0;
};

CallTimes times_of(const StoredResult& result);

/// Whether it has the time of a rerun. That of a first call may hold a compilation.
bool is_timed(const ResultKind& kind, const CallTimes& times);

/// How long a call may take, given an earlier time of the same call.
class SpeedLimit {
 public:
  /// `now` and `kind` are of the result that is held against it, and only choose the clock.
  SpeedLimit(const CallTimes& earlier, const CallTimes& now, const ResultKind& kind, double factor);

  double seconds_of(const CallTimes& times) const {
    return by_device_ ? times.device_seconds : times.wall_seconds;
  }
  bool is_exceeded_by(const CallTimes& times) const { return seconds_of(times) > most_seconds_; }
  /// The call is so short that noise has set the limit, and not the factor.
  bool is_set_by_noise() const { return is_set_by_noise_; }
  /// "device time went from 0.100 ms to 0.150 ms, which is 1.50 times as long"
  std::string excess_text(const CallTimes& times) const;

 private:
  bool by_device_;
  double earlier_seconds_;
  double most_seconds_;
  bool is_set_by_noise_;
};

enum class Pace {
  moot,     // one of the two has no right output
  untimed,  // one of the two has no time
  kept,
  kept_within_noise,
  unconfirmed,  // past its limit, but not by a time that was confirmed
  too_slow
};

Pace pace_of(const StoredResult& before, const StoredResult& after, double factor);

/// Why none of the run's times can be held against the baseline's, if so.
std::optional<std::string> why_times_differ(const RunRecord& baseline, const RunRecord& run);

}  // namespace attndiff
