#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "cases/problem.hpp"

namespace attndiff {

constexpr bool goes_by_key(Output output) {
  return output == Output::dk || output == Output::dv;
}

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

/// Where each starts, in bytes, if their rows follow each other, and then where the last ends.
std::vector<int64_t> packed_offsets(std::span<const GradientRows> gradients);

/// A problem whose output has the gradient's rows, for code that only counts or reads rows.
Problem rows_as_output(const GradientRows& gradient, uint64_t seed = 0);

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

/// Adjacent queries of one head.
struct QueryRun {
  int64_t sequence;
  int64_t head;
  KeyRange queries;
};

/// The queries that a row of any gradient sums over, going by position alone.
std::vector<QueryRun> queries_summed_in(const Problem& problem, const RowId& row);

/// Whether an element of a gradient is zero because every pair that it would sum is hidden.
bool is_hidden(const Problem& problem, const RowId& row, int64_t channel);

}  // namespace attndiff
