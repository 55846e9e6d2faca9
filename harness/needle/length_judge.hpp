// The verdict on one length, from as many trials as it takes.
#pragma once

#include <vector>

#include "harness/needle/trial_runner.hpp"
#include "reports/store/result.hpp"

namespace attndiff {

inline constexpr const char* kServerName = "server";

/// A result with no trials and no checks yet.
Result blank_result(const NeedleOptions& options, int64_t aim);

/// A model that cannot pass this tells nothing of the server, unless the reference can.
Result judge_control(TrialRunner& runner, const NeedleOptions& options, int64_t aim);

/// Sets the length against the shorter ones that passed, among the `known` results.
Result judge_length(TrialRunner& runner, const NeedleOptions& options, int64_t aim,
                    int64_t least_trials, const std::vector<Result>& known);

/// For a search that passed with misses: sets many trials at a length that had one against many at
/// the control's length, which shows a fault that strikes only some requests.
Result judge_misses(TrialRunner& runner, const NeedleOptions& options, int64_t aim,
                    int64_t control_aim);

}  // namespace attndiff
