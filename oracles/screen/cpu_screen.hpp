#pragma once

#include <span>
#include <vector>

#include "oracles/screen/screened_row.hpp"

namespace attndiff {

/// A screen's sums, in the order that their rows were asked for.
struct ScreenedRows {
  std::vector<float> weighted_values;
  std::vector<ScreenSums> sums;

  /// `id` is row number `index`.
  ScreenedRow row(const ProblemView& problem, const RowId& id, size_t index) const {
    return {problem, id, sums[index], &weighted_values[index * problem.v_head_dim]};
  }
};

/// Attention in fp32, for a problem that can_screen(). Like the Eigen oracle, it regenerates the
/// keys block by block.
ScreenedRows cpu_screen(const Problem& problem, std::span<const RowId> rows);

}  // namespace attndiff
