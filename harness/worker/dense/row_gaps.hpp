#pragma once

#include <algorithm>

#include "cases/tensor_layout.hpp"

namespace attndiff {

/// Whether `holds(first, end)` is true of the elements before the first row and after each row.
/// The tensor has its buffer to itself.
template <typename Predicate>
bool all_gaps(const TensorLayout& layout, const Predicate& holds) {
  const int64_t channels = layout.shape[3];
  const int64_t pitch = std::min(layout.strides[1], layout.strides[2]);
  for (int64_t row = layout.start; pitch > channels && row < layout.buffer_elements; row += pitch) {
    if (!holds(row + channels, row + pitch)) return false;
  }
  return holds(0, layout.start);
}

}  // namespace attndiff
