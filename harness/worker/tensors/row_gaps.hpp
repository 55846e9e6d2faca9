#pragma once

#include <algorithm>

#include "cases/layouts/tensor_layout.hpp"

namespace attndiff {

/// The unused elements after each row of a tensor that has its buffer to itself.
struct RowGaps {
  explicit RowGaps(const TensorLayout& layout)
      : first(layout.start + layout.shape[3]),
        pitch(std::min(layout.strides[1], layout.strides[2])),
        width(std::max<int64_t>(pitch - layout.shape[3], 0)),
        rows(width > 0 ? (layout.buffer_elements - layout.start) / pitch : 0) {}

  int64_t first;
  int64_t pitch;
  int64_t width;
  int64_t rows;
};

}  // namespace attndiff
