// The indexer's queries, weights and keys. They are made as fp8 codes, so nothing is quantised
// twice.
#pragma once

#include "cases/sparse/sparse_problem.hpp"

namespace attndiff {

struct IndexQuery {
  std::vector<uint8_t> codes;  // [index_heads, index_dim]
  std::vector<float> weights;  // [index_heads]
};

IndexQuery index_query(const SparseProblem& problem, const SparseQuery& query);

/// Writes one row's index_dim codes, and returns its scale.
float index_key(const SparseProblem& problem, int64_t sequence, int64_t row, uint8_t* codes);

/// Under telescope inputs a query reads one of four groups of channels, on which every head and key
/// is a whole multiple of one sign vector. So a logit is a factor of the query's times one of the
/// row's. Rows of a run have nearly the same factor, and the best runs lie far apart, so top-k
/// selects whole runs.
struct TelescopeLogits {
  TelescopeLogits(const SparseProblem& problem, const SparseQuery& query);

  double at(int64_t row) const;

 private:
  uint64_t seed_;
  int64_t sequence_;
  int32_t group_;
  double factor_ = 0;
};

}  // namespace attndiff
