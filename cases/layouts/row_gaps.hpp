#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "cases/layouts/tensor_layout.hpp"

namespace attndiff {

/// The unused elements between the rows of a tensor that has its buffer to itself. A case has one
/// kind of gap, so they are evenly spaced.
struct RowGaps {
  explicit RowGaps(const TensorLayout& layout) {
    std::array<std::pair<int64_t, int64_t>, 3> strides_and_sizes;
    for (size_t i = 0; i < strides_and_sizes.size(); ++i)
      strides_and_sizes[i] = {layout.strides[i], layout.shape[i]};
    std::ranges::sort(strides_and_sizes);
    int64_t used = layout.shape[3];
    for (const auto& [stride, size] : strides_and_sizes) {
      if (stride > used) {
        first = layout.start + used;
        pitch = stride;
        width = stride - used;
        count = (layout.buffer_elements - layout.start) / stride;
        return;
      }
      used *= size;
    }
  }

  int64_t first = 0;
  int64_t pitch = 0;
  int64_t width = 0;
  int64_t count = 0;
};

}  // namespace attndiff
