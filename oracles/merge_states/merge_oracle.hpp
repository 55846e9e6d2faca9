#pragma once

#include "cases/merge_states/merge_problem.hpp"
#include "oracles/budget.hpp"

namespace attndiff {

struct MergedRow {
  std::vector<double> output;  // zeros if every part is empty
  double lse;                  // and then minus infinity
  RowBudget budget;
};

/// sum_p exp(lse[p] - L) out[p] in fp64, where L = ln sum_p exp(lse[p]).
MergedRow merge_oracle(const MergeProblem& problem, const RowId& row, const Rounding& rounding);

}  // namespace attndiff
