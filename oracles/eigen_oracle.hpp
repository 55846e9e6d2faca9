#pragma once

#include <span>
#include <vector>

#include "cases/problem.hpp"
#include "oracles/row_stats.hpp"

namespace attndiff {

/// True rows, in the order they were asked for.
struct Truth {
  int64_t head_dim = 0;
  std::vector<double> outputs;
  std::vector<RowStats> stats;

  std::span<const double> output(size_t row) const {
    return std::span(outputs).subspan(row * head_dim, head_dim);
  }
};

/// Attention in fp64, the authority for every verdict. It regenerates the keys block by block, so
/// memory does not grow with length, and its bits do not depend on the number of threads.
Truth eigen_oracle(const Problem& problem, std::span<const RowId> rows);

}  // namespace attndiff
