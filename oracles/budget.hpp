#pragma once

#include <algorithm>

#include "cases/problem.hpp"
#include "oracles/rounding.hpp"
#include "oracles/row_stats.hpp"

namespace attndiff {

/// What is known of how an implementation computed a result.
struct Method {
  Rounding rounding;
  int64_t splits = 1;
};

/// Takes the split count that the implementation reported, or else the one that the case asked for.
/// A split holds at least one key, so a wild report cannot widen the budget without end.
inline Method method_of(Rounding rounding, const Case& c, int64_t reported_splits) {
  return {rounding, std::clamp<int64_t>(reported_splits > 0 ? reported_splits : c.splits, 1,
                                        c.kv_len + c.chunks * query_length(c) + c.decodes)};
}

/// Bounds on the L2 norm of one row's error.
struct RowBudget {
  double rounding;  // up to here a row passes
  double drift;     // up to this much more, it drifts
  double floor;     // the part of `rounding` owed to underflow
  double lse = 0;   // on the absolute error of the log-sum-exp
  /// A true row that is no larger counts as zero, so a budget that zeros would pass is no fault
  /// there. The default is what a sink leaves of keys that a telescope's query does not seek.
  double negligible = 0x1p-64;
};

RowBudget row_budget(const Problem& problem, const RowStats& row, const Method& method);

}  // namespace attndiff
