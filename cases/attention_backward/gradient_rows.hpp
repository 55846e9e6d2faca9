#pragma once

#include <algorithm>
#include <vector>

#include "cases/problem.hpp"

namespace attndiff {

/// The real rows of one gradient, numbered by sequence, then head, then position. A dimension that
/// the gradient sums over has one index, 0. A row of d_mask has a channel for each key of the
/// longest sequence, and one of d_sinks has one channel.
struct GradientRows {
  GradientRows(const Problem& problem, Output gradient);

  Output output;
  Format format;
  int64_t heads;
  int64_t channels;
  /// The positions in the sequences before each, and then those in all.
  std::vector<int64_t> positions_before = {0};

  int64_t sequences() const { return std::ssize(positions_before) - 1; }
  int64_t positions_in(int64_t sequence) const {
    return positions_before[sequence + 1] - positions_before[sequence];
  }
  int64_t count() const { return positions_before.back() * heads; }
  int64_t row_bytes() const { return channels * bytes_of(format); }
  int64_t number_of(const RowId& row) const {
    return positions_before[row.sequence] * heads + row.head * positions_in(row.sequence) +
           row.query;
  }
  RowId row_at(int64_t number) const;
};

/// dq, dk and dv, and then those others that the problem asks for.
std::vector<GradientRows> gradients_of(const Problem& problem);

/// The queries that see any of the keys, going by position alone.
template <typename AnyProblem>
constexpr KeyRange queries_seeing(const AnyProblem& problem, int64_t sequence, KeyRange keys) {
  // Both ends of a query's range rise with it.
  const auto first_query = [&](auto holds) {
    KeyRange left{0, problem.sequences[sequence].q};
    while (left.count() > 0) {
      const int64_t middle = left.first + left.count() / 2;
      if (holds(problem.keys_of({sequence, 0, middle}))) {
        left.end = middle;
      } else {
        left.first = middle + 1;
      }
    }
    return left.first;
  };
  const int64_t first = first_query([&](KeyRange seen) { return seen.end > keys.first; });
  const int64_t end = first_query([&](KeyRange seen) { return seen.first >= keys.end; });
  return {first, std::max(first, end)};
}

}  // namespace attndiff
