#pragma once

#include "oracles/attention_backward/gradient_oracle.hpp"

namespace attndiff {

/// Rows on which Eigen can audit another oracle, in the order of gradients_of(). `queries` become
/// rows of dq. The rest are about half as many keys and one sink, all behind the first of those
/// queries, since each KV head costs a pass over its queries and their terms.
std::vector<RowId> audited_gradients(const Problem& problem, std::vector<RowId> queries);

std::vector<RowId> rows_of_gradient(std::span<const RowId> rows, Output output);

/// One row of a gradient, as another oracle has it.
struct OtherGradientRow {
  std::vector<double> values;
  GradientStats stats;
};

/// How far the worst of some such rows are from Eigen's, each as a share of Eigen's budget. What is
/// not finite is infinitely far.
struct GradientGaps {
  double values = 0;
  double budgets = 0;

  /// `row` is the one at `index` in `authority`.
  void add(const Problem& problem, Rounding rounding, const GradientTruth& authority, size_t index,
           const RowId& row, const OtherGradientRow& other);
};

}  // namespace attndiff
