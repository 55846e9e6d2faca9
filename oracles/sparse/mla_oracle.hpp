#pragma once

#include "cases/sparse/sparse_problem.hpp"
#include "oracles/eigen_oracle.hpp"

namespace attndiff {

/// A query, and the list of rows that it was given, with -1 for padding.
struct SelectingQuery {
  int64_t token;
  std::span<const int32_t> list;
};

struct MlaTruth {
  /// The dense problem that it amounts to, for row_budget. Each query is a sequence of its own,
  /// whose keys are its selected rows and then its window.
  Problem dense;
  /// Every head of the first query, then of the second, and so on.
  Truth truth;
};

/// Sparse attention in fp64, by the Eigen oracle.
MlaTruth mla_oracle(const SparseProblem& problem, std::span<const SelectingQuery> queries);

}  // namespace attndiff
