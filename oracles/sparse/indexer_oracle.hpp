#pragma once

#include "cases/sparse/sparse_problem.hpp"
#include "oracles/rounding.hpp"

namespace attndiff {

/// One entry for each row that the query sees.
struct TrueLogits {
  std::vector<double> logits;
  std::vector<double> budgets;
};

/// scale[s] * sum_h w[h] * relu(dot(q[h], k[s])), in fp64. Each logit has a budget of its own, so a
/// wrong one shows at any length.
TrueLogits indexer_oracle(const SparseProblem& problem, const SparseQuery& query,
                          Rounding rounding);

}  // namespace attndiff
