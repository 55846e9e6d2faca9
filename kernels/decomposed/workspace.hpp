#pragma once

#include <cstdint>

#include "kernels/decomposed/plan.hpp"

namespace attndiff::decomposed {

/// The buffers of one pass. Panels run through a tile's blocks, and then through the tiles.
struct Workspace {
  /// `start` may have any alignment. With null, only `bytes` means anything.
  Workspace(const Plan& plan, void* start) {
    constexpr int64_t kAlignment = GemmShape::kAlignment;
    const auto address = reinterpret_cast<uintptr_t>(start);
    const uintptr_t slack = (kAlignment - address % kAlignment) % kAlignment;
    const auto take = [&]<typename T>(T*& buffer, int64_t count) {
      if (start != nullptr)
        buffer = reinterpret_cast<T*>(static_cast<char*>(start) + slack + bytes);
      bytes += ceil_div(count * int64_t{sizeof(T)}, kAlignment) * kAlignment;
    };
    const int64_t all_rows = int64_t{plan.panels()} * plan.rows;
    const int64_t all_keys = int64_t{plan.panels()} * plan.keys;
    take(queries, all_rows * plan.key_channels);
    take(keys, all_keys * plan.key_channels);
    take(values, all_keys * plan.value_channels);
    take(scores, all_rows * plan.keys);
    take(weights, all_rows);
    take(sums, all_rows * plan.value_channels);
    take(running, int64_t{plan.tiles_per_pass} * plan.rows * plan.value_channels / 4);
    take(scratch, static_cast<int64_t>(BatchedGemm::scratch_bytes()));
    bytes += kAlignment;  // the slack
  }

  float* queries = nullptr;        // [panel, row, channel]
  float* keys = nullptr;           // [panel, key, channel]
  float* values = nullptr;         // [panel, key, channel]
  float* scores = nullptr;         // [panel, row, key]: dot products, and then weights
  RowWeights* weights = nullptr;   // [panel, row]
  float* sums = nullptr;           // [panel, row, channel]
  RunningQuad* running = nullptr;  // [tile, row, quad]
  char* scratch = nullptr;         // the library's
  uint64_t bytes = 0;
};

}  // namespace attndiff::decomposed
