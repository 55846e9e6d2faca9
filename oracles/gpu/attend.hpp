// The GPU oracle's main kernel. A block takes one tile of rows, one split of its keys and 64 or 128
// channels of V. It streams the keys through shared memory, and holds no more scores than a step's.
#pragma once

#include "oracles/gpu/slab_stream.hpp"
#include "oracles/gpu/tile_softmax.hpp"

namespace attndiff {

template <int Strips>
__device__ __forceinline__ void store_partials(const Batch& batch, const RowTile& tile, int team,
                                               int lane, RowSums (&sums)[fp64::kRows],
                                               const fp64::Strip (&outputs)[Strips]) {
  const int64_t channels = batch.problem.v_head_dim;
  ATTNDIFF_UNROLL
  for (int r = 0; r < fp64::kRows; ++r) {
    RowSums& row = sums[r];
    gather_parts(row);
    const int in_tile = team * fp64::kSide + fp64::row_of(lane, r);
    if (in_tile >= tile.count) continue;
    const int64_t at = batch.partial_index(blockIdx.y, tile.rows_before + in_tile);
    if (blockIdx.z == 0 && fp64::part_of(lane) == 0) batch.partial_sums[at] = row;
    ATTNDIFF_UNROLL
    for (int s = 0; s < Strips; ++s) {
      ATTNDIFF_UNROLL
      for (int e = 0; e < fp64::kColumns; ++e) {
        const int c = (static_cast<int>(blockIdx.z) * Strips + s) * fp64::kSide +
                      fp64::part_of(lane) * fp64::kColumns + e;
        if (c < channels) batch.partial_outputs[at * channels + c] = outputs[s].at[e][r];
      }
    }
  }
}

/// The steps of this block's split.
__device__ inline KeyRange split_of(KeyRange keys, int64_t splits) {
  const int64_t first = keys.first / kKeysInStep;
  const int64_t steps = keys.count() > 0 ? (keys.end - 1) / kKeysInStep + 1 - first : 0;
  return {(first + steps * blockIdx.y / splits) * kKeysInStep,
          (first + steps * (blockIdx.y + 1) / splits) * kKeysInStep};
}

/// How many blocks a compute unit should hold at once. Registers set the limit.
constexpr int resident_blocks(int value_slabs, bool is_plain) {
  return value_slabs == 1 && is_plain ? 3 : 2;
}

/// The grid is tasks by splits by groups of `ValueSlabs`.
template <int ValueSlabs, bool IsPlain>
__global__ void ATTNDIFF_BOUNDS_FOR_BLOCKS(kLanesInTile, (resident_blocks(ValueSlabs, IsPlain)))
    // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes no references.
    attend_kernel(const Batch batch, Pass pass) {
  __shared__ SlabStream<Slab>::Shared shared_slabs;
  __shared__ typename TileSoftmax<IsPlain>::Shared shared_softmax;
  const TileTask& task = batch.tasks[blockIdx.x];
  const KeyRange keys = split_of(task.tile.keys(batch.problem), batch.splits);
  // Blocks that differ only in their channels of V see the same scores, and one must count them.
  if (blockIdx.z > 0 && pass == Pass::census_with_octaves) pass = Pass::census;
  const TileSoftmax<IsPlain> softmax(shared_softmax, batch, task.tile, keys.first, pass);
  const int team = softmax.team();
  const int lane = softmax.lane();

  const QuerySlab* queries = batch.queries_of(blockIdx.x, team);
  // A plain batch with one slab of V has one of K, and the loop over those then costs nothing.
  const int key_slabs = IsPlain && ValueSlabs == 1 ? 1 : batch.key_slabs;
  const int first_value_slab = key_slabs + static_cast<int>(blockIdx.z) * ValueSlabs;
  const Slab* step = batch.step_of(batch.heads[task.head], keys.first);
  SlabStream<Slab> stream(shared_slabs, keys.count() > 0 ? step : nullptr);
  fp64::Strip outputs[ValueSlabs * kChannelBlocks] = {};

  const auto key_count = static_cast<int>(keys.count());
  for (int done = 0; done < key_count; done += kKeysInStep) {
    StepScores scores = {};
    const Slab* slab = nullptr;
    ATTNDIFF_KEEP_LOOP
    for (int s = 0; s < key_slabs; ++s) {
      const fp64::Strip first_strip = fp64::load_strip(queries[s].strips[0], lane);
      slab = &stream.take(step + (s + 1 < key_slabs ? s + 1 : first_value_slab));
      ATTNDIFF_UNROLL
      for (int c = 0; c < kChannelBlocks; ++c) {
        const fp64::Strip strip =
            c == 0 ? first_strip : fp64::load_strip(queries[s].strips[c], lane);
        ATTNDIFF_UNROLL
        for (int b = 0; b < kKeyBlocks; ++b)
          fp64::multiply_add(scores[b], strip, slab->blocks[c][b], lane);
      }
    }

    softmax.mask(done, scores);
    softmax.weigh(done, *slab, scores, outputs);

    const Slab* next_step = step + key_slabs + batch.value_slabs;
    ATTNDIFF_UNROLL
    for (int s = 0; s < ValueSlabs; ++s) {
      const Slab* after_last = done + kKeysInStep < key_count ? next_step : nullptr;
      slab = &stream.take(s + 1 < ValueSlabs ? step + first_value_slab + s + 1 : after_last);
      ATTNDIFF_UNROLL
      for (int b = 0; b < kKeyBlocks; ++b) {
        ATTNDIFF_UNROLL
        for (int c = 0; c < kChannelBlocks; ++c)
          fp64::multiply_add(outputs[s * kChannelBlocks + c], scores[b], slab->blocks[c][b], lane);
      }
    }
    step = next_step;
  }
  store_partials(batch, task.tile, team, lane, softmax.sums(), outputs);
}

}  // namespace attndiff
