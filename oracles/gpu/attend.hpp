// The GPU oracle's main kernel. A block takes one tile of rows, one split of its keys and 64 or 128
// channels of V. It streams the keys through shared memory, and holds no more scores than a step's.
#pragma once

#include "oracles/gpu/modified_scores.hpp"
#include "oracles/gpu/slab_stream.hpp"
#include "oracles/gpu/weigh_step.hpp"

namespace attndiff {

/// Hides the keys outside each row's range, and modifies the other scores unless the batch is
/// plain.
template <bool IsPlain>
__device__ __forceinline__ void mask_scores(const Batch& batch, const RowTile& tile,
                                            int64_t first_key, Pass pass, int team, int lane,
                                            StepScores& scores) {
  ATTNDIFF_UNROLL
  for (int r = 0; r < fp64::kRows; ++r) {
    const int in_tile = team * fp64::kSide + fp64::row_of(lane, r);
    if (in_tile >= tile.count) continue;
    const RowId row = tile.row(batch.problem.group(), in_tile);
    const KeyRange seen = batch.problem.keys_of(row);
    const auto first = static_cast<int>(seen.first - first_key);
    const auto end = static_cast<int>(seen.end - first_key);
    const ScoreModifier modifier(batch, row, tile.rows_before + in_tile, pass);
    for_each_score(scores, lane, r, [&](double& score, int key) {
      if (key < first || key >= end) {
        score = -std::numeric_limits<double>::infinity();
      } else if constexpr (!IsPlain) {
        score = modifier.score(batch, score, first_key + key);
      }
    });
  }
}

__device__ inline double summed_over_parts(double value) {
  value += fp64::from_other_part(value, 1);
  return value + fp64::from_other_part(value, 2);
}

/// Gives each of a row's lanes the sums of all four.
__device__ __forceinline__ void gather_parts(RowSums& row) {
  for (int bits = 1; bits < fp64::kParts; bits *= 2)
    row.max_weight = fmax(row.max_weight, fp64::from_other_part(row.max_weight, bits));
  row.weights = summed_over_parts(row.weights);
  row.squared_weights = summed_over_parts(row.squared_weights);
  row.squared_weighted_values = summed_over_parts(row.squared_weighted_values);
  row.weighted_key_norms = summed_over_parts(row.weighted_key_norms);
  row.weighted_abs_scores = summed_over_parts(row.weighted_abs_scores);
}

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
  // Registers have no room for these.
  __shared__ fp64::Pack<2>
      shared_sums[sizeof(RowSums) * kLanesInTile * fp64::kRows / sizeof(fp64::Pack<2>)];
  __shared__ double table[kExp2Entries];
  const auto thread = static_cast<int>(threadIdx.x);
  const int team = thread / fp64::kLanes;
  const int lane = thread & (fp64::kLanes - 1);
  if (thread < kExp2Entries) table[thread] = exp2_entry(thread);

  const TileTask& task = batch.tasks[blockIdx.x];
  const KeyRange keys = split_of(task.tile.keys(batch.problem), batch.splits);
  // The keys that all of the tile's rows see, counted from the split's first.
  const KeyRange common = task.tile.common_keys(batch.problem);
  const auto first_common = static_cast<int>(common.first - keys.first);
  const auto end_common = static_cast<int>(common.end - keys.first);
  // Blocks that differ only in their channels of V see the same scores, and one must count them.
  if (blockIdx.z > 0 && pass == Pass::census_with_octaves) pass = Pass::census;

  const QuerySlab* queries = batch.queries_of(blockIdx.x, team);
  // A plain batch with one slab of V has one of K, and the loop over those then costs nothing.
  const int key_slabs = IsPlain && ValueSlabs == 1 ? 1 : batch.key_slabs;
  const int first_value_slab = key_slabs + static_cast<int>(blockIdx.z) * ValueSlabs;
  const Slab* step = batch.step_of(batch.heads[task.head], keys.first);
  SlabStream<Slab> stream(shared_slabs, keys.count() > 0 ? step : nullptr);
  auto& sums = reinterpret_cast<RowSums(*)[fp64::kRows]>(shared_sums)[thread];
  for (RowSums& row : sums) row = {};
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

    const bool masks = !IsPlain || done < first_common || done + kKeysInStep > end_common;
    if (masks) mask_scores<IsPlain>(batch, task.tile, keys.first + done, pass, team, lane, scores);
    if (masks || may_need_bounding(scores, lane, sums)) bound_scores(scores, lane, sums, outputs);
    weigh_scores(scores, *slab, table, lane, sums);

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
  store_partials(batch, task.tile, team, lane, sums, outputs);
}

}  // namespace attndiff
