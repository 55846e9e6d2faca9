// The second kernel of `splitkv`: combines the splits of each row, in order.
#pragma once

#include <cfloat>

#include "kernels/builtin/attend.hpp"
#include "kernels/builtin/partials.hpp"

namespace attndiff {

inline constexpr int kMergeLanesPerRow = 8;
inline constexpr int kMergeRowsPerBlock = kBlockLanes / kMergeLanesPerRow;

template <typename T>
__global__ void __launch_bounds__(kBlockLanes)
    merge_splits(const AttentionArgs args, const Pass pass, const Partials partials,
                 int tile_rows) {
  const auto lane = static_cast<int>(threadIdx.x);
  const int member = lane % kMergeLanesPerRow;
  const int row = static_cast<int>(blockIdx.y) * kMergeRowsPerBlock + lane / kMergeLanesPerRow;
  const int64_t first_block = int64_t{blockIdx.x} * pass.splits;
  const QueryTile tile(args, pass.first_tile + blockIdx.x, tile_rows);

  const auto larger = [](float a, float b) { return a > b ? a : b; };
  float base = -FLT_MAX;
  for (int split = member; row < tile.rows && split < pass.splits; split += kMergeLanesPerRow) {
    base = larger(base, partials.at(first_block + split, row).weights().base);
  }
  base = fold_lanes<kMergeLanesPerRow>(base, larger);
  if (row >= tile.rows) return;

  for (int quad = member; quad < partials.quads; quad += kMergeLanesPerRow) {
    Float4 sum{};
    double total = 0;
    for (int split = 0; split < pass.splits; ++split) {
      const PartialRow partial = partials.at(first_block + split, row);
      const RowWeights weights = partial.weights();
      if (weights.total == 0) continue;
      // Exactly 1 for splits with the same base, so sums that were exact stay exact.
      const float shrink = expf(weights.base - base);
      sum = multiply_add(partial.sum(quad), shrink, sum);
      total += static_cast<double>(weights.total) * shrink;
    }
    OutputRow<T>(args, tile, row, {base, static_cast<float>(total)}).store(quad, sum);
  }
}

inline void launch_merge(const AttentionArgs& args, Pass pass, Partials partials, int tile_rows,
                         hipStream_t stream) {
  const dim3 grid(static_cast<uint32_t>(pass.tiles),
                  static_cast<uint32_t>(ceil_div(partials.rows, kMergeRowsPerBlock)));
  with_element_type(args.format, [&](auto element) {
    const auto kernel = merge_splits<decltype(element)>;
    hipLaunchKernelGGL(kernel, grid, kBlockLanes, 0, stream, args, pass, partials, tile_rows);
  });
  check_hip(hipGetLastError(), "launching the merge kernel");
}

}  // namespace attndiff
