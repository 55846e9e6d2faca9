// What the kernels of one pass share.
#pragma once

#include "kernels/decomposed/workspace.hpp"

namespace attndiff::decomposed {

inline constexpr int kLanes = 128;
/// A team is a few adjacent lanes that share a row. None spans two waves of 32.
inline constexpr int kTeamLanes = 8;
inline constexpr int kTeams = kLanes / kTeamLanes;

struct Pass {
  /// The last pass may have room for more tiles than are left. Those have no rows.
  __device__ QueryTile tile(const AttentionArgs& args, int index) const {
    const bool exists = first_tile + index < plan.tiles;
    QueryTile found(args, exists ? first_tile + index : 0, plan.rows);
    if (!exists) found.rows = 0;
    return found;
  }

  /// Starts `kernel(args, *this)` on `blocks` times `parts` blocks. The parts divide a block's
  /// work between them, which on the host would only add fibers.
  template <typename Kernel>
  void launch(Kernel kernel, int blocks, int64_t parts, const AttentionArgs& args,
              hipStream_t stream) const {
    const dim3 grid(static_cast<uint32_t>(blocks), kOnHost ? 1 : static_cast<uint32_t>(parts));
    hipLaunchKernelGGL(kernel, grid, kLanes, 0, stream, args, *this);
    check_hip(hipGetLastError(), "launching a kernel of decomposed");
  }

  Plan plan;
  Workspace workspace;
  int64_t first_tile, first_block;
  bool is_last;  // of these tiles
};

/// The panel of this block of lanes. A tile's blocks start at the oldest key that it sees.
struct Panel {
  __device__ Panel(const AttentionArgs& args, const Pass& pass)
      : index(blockIdx.x),
        tile(pass.tile(args, static_cast<int>(blockIdx.x) / pass.plan.blocks_per_pass)) {
    if (tile.rows == 0) return;
    const KeyRange seen = tile.keys_of_any_row(args.mask);
    const int64_t block = pass.first_block + static_cast<int>(index) % pass.plan.blocks_per_pass;
    first_key = seen.begin + block * pass.plan.keys;
    keys = static_cast<int>(seen.within({first_key, first_key + pass.plan.keys}).size());
  }

  int64_t index;
  QueryTile tile;
  int64_t first_key = 0;
  int keys = 0;  // the rest of the block is padding
};

/// Calls `body(row, lane_in_team)` for this team's share of `rows` rows. All teams make the same
/// number of calls, so that they may shuffle, and so `row` may be past the end.
template <typename Body>
__device__ __forceinline__ void for_each_row(int rows, Body body) {
  const int lane = static_cast<int>(threadIdx.x);
  const int step = static_cast<int>(gridDim.y) * kTeams;
  for (int first = static_cast<int>(blockIdx.y) * kTeams; first < rows; first += step) {
    body(first + lane / kTeamLanes, lane % kTeamLanes);
  }
}

}  // namespace attndiff::decomposed
