// Which axes tell a sweep's failures from its passes.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "reports/store/stored_results.hpp"

namespace attndiff {

/// One group of an implementation's failures. Its counts leave out the failures of earlier groups.
struct FailureGroup {
  std::string implementation;
  std::string condition;  // "kv_len >= 4,096 and dtype = bf16", or words that say there is none
  int64_t failures = 0;
  int64_t passes = 0;  // that meet the condition too
};

/// What a result counts as.
enum class Camp { none, pass, failure };
using CampOf = std::function<Camp(const StoredResult&)>;

/// One that was not tested is in neither, unless it fails for that.
Camp camp_under(const FailurePolicy& policy, const StoredResult& result);

/// Each failure is in one group. The order of the results makes no difference.
std::vector<FailureGroup> separating_axes(const StoredResults& results, const CampOf& camp_of);

/// Empty if nothing failed.
std::string separating_axes_text(std::span<const FailureGroup> groups);

}  // namespace attndiff
