#pragma once

#include "oracles/attention_backward/query_terms.hpp"

namespace attndiff {

/// One row of dq, dk or dv, taken apart into what each key or query adds to it.
class RowTerms {
 public:
  /// `step` neighbouring positions count as one.
  RowTerms(const Problem& problem, const RowId& row, int64_t step);

  /// Where a run of positions may start or end, in rising order.
  const std::vector<int64_t>& edges() const { return edges_; }
  /// The query heads that add to the row.
  KeyRange heads() const { return heads_; }
  /// Channel `c` of the sum of one head's terms before an edge.
  double before(int64_t head, size_t edge, int64_t c) const { return sums_[index(head, edge) + c]; }

  /// Of a row of dq: its D, and how the row moves when D rises by 1.
  double delta = 0;
  std::vector<double> by_delta;

 private:
  friend std::vector<RowTerms> row_terms(const Problem& problem, std::span<const RowId> rows,
                                         const InputSource& source);

  size_t index(int64_t head, size_t edge) const {
    return ((head - heads_.first) * edges_.size() + edge) * channels_;
  }
  void add(const RowId& partner, double factor, const double* values);
  void accumulate();

  int64_t channels_;
  KeyRange heads_;
  std::vector<int64_t> edges_;
  std::vector<double> sums_;
};

/// They share one step, which is 1 unless some row has thousands of terms.
std::vector<RowTerms> row_terms(const Problem& problem, std::span<const RowId> rows,
                                const InputSource& source);

}  // namespace attndiff
