// The kernels around the products give each row or key to 32 lanes. Every lane must take part in
// their shuffles, even where the row is past its tile's end.
#pragma once

#include "oracles/gpu/attention_backward/panel.hpp"

namespace attndiff {

inline constexpr int kLanesOnVector = 32;

template <typename Combine>
__device__ double over_lanes(double value, Combine combine) {
  for (int bit = 1; bit < kLanesOnVector; bit *= 2)
    value = combine(value, __shfl_xor(value, bit, kLanesOnVector));
  return value;
}

__device__ inline double sum_over_lanes(double value) {
  return over_lanes(value, [](double a, double b) { return a + b; });
}

__device__ inline double most_over_lanes(double value) {
  return over_lanes(value, [](double a, double b) { return fmax(a, b); });
}

struct SharedQuery {
  __device__ SharedQuery(const Panel& panel, int64_t index)
      : lane(static_cast<int>(index % kLanesOnVector)),
        in_panel(index / kLanesOnVector),
        in_tile(static_cast<int>(in_panel % kBlockSide)),
        tile(panel.tiles[in_panel / kBlockSide]),
        exists(in_tile < tile.rows.count),
        id(tile.rows.row(panel.problem().group(), in_tile)) {}

  int lane;
  int64_t in_panel;
  int in_tile;
  const PanelTile& tile;
  bool exists;
  RowId id;
};

struct SharedKey {
  __device__ SharedKey(const Panel& panel, int64_t index)
      : lane(static_cast<int>(index % kLanesOnVector)),
        in_batch(index / kLanesOnVector),
        block(panel.key_blocks[in_batch / kBlockSide]),
        position(block.first_key + in_batch % kBlockSide),
        exists(position < panel.problem().sequences[block.sequence].kv) {}

  int lane;
  int64_t in_batch;
  const KeyBlock& block;
  int64_t position;
  bool exists;
};

}  // namespace attndiff
