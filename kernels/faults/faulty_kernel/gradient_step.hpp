// The step of the backward control's kernel that a fault can alter.
#pragma once

#include "kernels/backward/tile_pass.hpp"
#include "kernels/faults/fault.hpp"

namespace attndiff::faults {

using backward::Gradient;

inline constexpr int64_t kGradientTile = backward::GradientShape::kRows;

namespace step {

/// One query and one key, as they are summed into one of the gradients.
struct GradientPair : backward::Pair {
  ATTNDIFF_HOST_DEVICE bool is_in_last_query_tile() const {
    return token >= (tile.queries.length - 1) / kGradientTile * kGradientTile;
  }

  ATTNDIFF_HOST_DEVICE void count(float times) {
    terms.weight *= times;
    terms.d_dot *= times;
  }

  /// Of a query of this head, from `lse` or `row_dots`.
  ATTNDIFF_HOST_DEVICE float of_query(const HeadTensor& values, int64_t query) const {
    return *values.row<float>(tile.queries.outer, head, tile.queries.first_slot + query);
  }

  const int64_t parameter;
};

}  // namespace step
}  // namespace attndiff::faults
