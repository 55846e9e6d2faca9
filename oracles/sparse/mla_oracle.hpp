#pragma once

#include "cases/sparse/mla_inputs.hpp"
#include "cases/sparse/sparse_problem.hpp"
#include "oracles/softmax/eigen_oracle.hpp"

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

/// A query, and the keys of its softmax.
struct QueryKeys {
  int64_t token;
  std::vector<CacheRow> keys;
};

/// The parts of mla_oracle(). The source refers to the problem.
Problem mla_as_dense(const SparseProblem& problem, std::span<const QueryKeys> queries);
InputSource mla_source(const SparseProblem& problem, std::vector<QueryKeys> queries);

/// Sparse attention in fp64, by the Eigen oracle.
MlaTruth mla_oracle(const SparseProblem& problem, std::span<const SelectingQuery> queries);

}  // namespace attndiff
