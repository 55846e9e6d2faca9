#pragma once

#include "oracles/attention_backward/query_terms.hpp"
#include "oracles/error_tally.hpp"

namespace attndiff {

/// True rows of any gradients, in the order they were asked for.
struct GradientTruth {
  std::vector<double> values;
  std::vector<int64_t> starts;  // of each row, and then the end
  std::vector<GradientStats> stats;
  std::vector<RowBudget> budgets;

  std::span<const double> row(size_t index) const {
    return std::span(values).subspan(starts[index], starts[index + 1] - starts[index]);
  }
  /// `actual` has the row's channels.
  void judge(size_t index, const RowId& id, std::span<const float> actual, ErrorTally& tally) const;
};

/// Gives the terms of queries_behind(), in its order.
using TermSource = std::function<std::vector<QueryTerms>(std::span<const RowId> queries)>;

/// The gradients in fp64, the authority for every verdict. It regenerates the tokens block by
/// block, and its bits do not depend on the number of threads. A row of dk or dv needs the forward
/// pass of every query that sees its key, unless `terms` knows that already.
GradientTruth gradient_oracle(const Problem& problem, Rounding rounding,
                              std::span<const RowId> rows, const InputSource& source,
                              const TermSource& terms = {});

}  // namespace attndiff
