#pragma once

#include <array>
#include <cstdint>

#include "cases/case.hpp"

namespace attndiff {

/// [sequence or page, head, slot, channel] within a buffer. Strides and offsets count elements.
struct TensorLayout {
  Format format = Format::fp32;
  std::array<int64_t, 4> shape{};
  std::array<int64_t, 4> strides{};
  int64_t start = 0;
  int64_t buffer_elements = 0;

  constexpr int64_t offset(int64_t outer, int64_t head, int64_t slot) const {
    return start + outer * strides[0] + head * strides[1] + slot * strides[2];
  }
};

/// A tensor that fills a buffer of its own from `start` on. `order` is not automatic.
TensorLayout arrange(Format format, const std::array<int64_t, 4>& shape, Order order,
                     int64_t start = 0, int64_t row_gap = 0);

/// Libraries copy a mask whose rows are not aligned, and would then not read ours.
constexpr int64_t mask_row_pitch(int64_t keys) {
  return (keys + 15) / 16 * 16;
}

/// Makes the three views of one buffer, in which each slot holds a token's Q, then K, then V.
void fuse(TensorLayout& q, TensorLayout& k, TensorLayout& v);

}  // namespace attndiff
