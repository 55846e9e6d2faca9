#pragma once

#include <functional>
#include <span>
#include <vector>

#include "cases/problem.hpp"
#include "oracles/row_stats.hpp"

namespace attndiff {

/// True rows, in the order they were asked for.
struct Truth {
  int64_t channels = 0;
  std::vector<double> outputs;
  std::vector<RowStats> stats;

  std::span<const double> output(size_t row) const {
    return std::span(outputs).subspan(row * channels, channels);
  }
};

/// Where the oracle gets its values. Its functions are called from many threads.
struct InputSource {
  std::function<void(Role role, int64_t sequence, int64_t head, int64_t position, double* out)>
      read;
  /// Adds to the scores of a row's keys, the first of which is at `scores`. Minus infinity hides a
  /// key. May be empty.
  std::function<void(const RowId& row, KeyRange keys, double* scores)> add_mask;
  /// Dropout: multiplies what it is given for each of those keys by 0, or by 1 / (1 - dropout). May
  /// be empty.
  std::function<void(const RowId& row, KeyRange keys, double* weights)> drop{};
};

/// The problem's own generated inputs and mask. It refers to the problem.
InputSource generated_inputs(const Problem& problem);

/// Attention in fp64, the authority for every verdict. It regenerates the keys block by block, so
/// memory does not grow with length, and its bits do not depend on the number of threads.
/// RowStats::octaves take a tenth of its time, and few budgets read them.
Truth eigen_oracle(const Problem& problem, std::span<const RowId> rows, const InputSource& source,
                   bool with_octaves = true);

inline Truth eigen_oracle(const Problem& problem, std::span<const RowId> rows,
                          bool with_octaves = true) {
  return eigen_oracle(problem, rows, generated_inputs(problem), with_octaves);
}

}  // namespace attndiff
