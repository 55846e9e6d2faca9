// Which axes tell a sweep's failures from its passes.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "reports/store/stored_run.hpp"

namespace attndiff {

/// One group of an implementation's failures. Its counts leave out the failures of earlier groups.
struct FailureGroup {
  std::string implementation;
  std::string condition;  // "kv_len >= 4,096 and dtype = bf16", or words that say there is none
  int64_t failures = 0;
  int64_t passes = 0;  // that meet the condition too
};

/// Each failure is in one group. Results that were not tested or are excused play no part, and the
/// order of the results makes no difference.
std::vector<FailureGroup> separating_axes(std::span<const Result> results,
                                          const FailurePolicy& policy,
                                          const std::function<bool(size_t row)>& is_excused = {});

/// The same, reading the results from the run's folder and keeping only their cases.
std::vector<FailureGroup> separating_axes_in_folder(const StoredRun& run);

/// Empty if nothing failed.
std::string separating_axes_text(std::span<const FailureGroup> groups);

}  // namespace attndiff
