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
  /// In a cache of tiles, so many neighbouring slots or channels are contiguous, and the stride is
  /// that of such a run. Otherwise 0.
  int64_t slot_run = 0;
  int64_t channel_run = 0;

  constexpr bool is_tiled() const { return slot_run + channel_run > 0; }

  /// From the start of its row.
  constexpr int64_t channel_offset(int64_t channel) const {
    return channel_run > 0 ? channel / channel_run * strides[3] + channel % channel_run
                           : channel * strides[3];
  }

  constexpr int64_t offset(int64_t outer, int64_t head, int64_t slot) const {
    return start + outer * strides[0] + head * strides[1] +
           (slot_run > 0 ? slot / slot_run * strides[2] + slot % slot_run : slot * strides[2]);
  }
};

/// Unused elements after each step of a tensor's dimensions but the channels, the quickest first.
using Gaps = std::array<int64_t, 3>;

/// A tensor that fills a buffer of its own from `start` on. `order` is not automatic.
TensorLayout arrange(Format format, const std::array<int64_t, 4>& shape, Order order,
                     int64_t start = 0, const Gaps& gaps = {});

/// Libraries copy a mask whose rows are not aligned, and would then not read ours.
constexpr int64_t mask_row_pitch(int64_t keys) {
  return (keys + 15) / 16 * 16;
}

/// Makes the three views of one buffer, in which each slot holds a token's Q, then K, then V.
void fuse(TensorLayout& q, TensorLayout& k, TensorLayout& v);

}  // namespace attndiff
