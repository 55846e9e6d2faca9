// The screen's main kernel. A block takes one tile of rows and one group of V's channels, and
// streams the keys through shared memory.
#pragma once

#include "oracles/gpu/screen/weigh_step.hpp"
#include "oracles/gpu/slab_stream.hpp"

namespace attndiff::screen {

/// The slabs that one block reads, in order: of each step, all of K's and its own group of V's.
class BlockSlabs {
 public:
  static constexpr unsigned kAhead = AsyncCopy::kRunsBesideLanes ? 2 : 1;
  using Stream = SlabStream<HalfSlab, kAhead>;

  __device__ BlockSlabs(Stream::Shared& shared, const SlabCounts& counts, const HalfSlab* first,
                        int steps)
      : step_(first),
        steps_left_(steps),
        key_slabs_(counts.key_slabs()),
        own_slabs_(key_slabs_ + counts.slabs_of_group()),
        all_slabs_(counts.slabs_in_step()),
        before_group_(static_cast<int>(blockIdx.y) * counts.slabs_of_group()),
        stream_(shared, next()) {
    for (unsigned number = 1; number < kAhead; ++number) stream_.ask_at_start(number, next());
  }

  __device__ __forceinline__ const HalfSlab& take() { return stream_.take(next()); }

 private:
  __device__ __forceinline__ const HalfSlab* next() {
    if (steps_left_ == 0) return nullptr;
    const HalfSlab* slab = step_ + (in_step_ < key_slabs_ ? in_step_ : in_step_ + before_group_);
    if (++in_step_ == own_slabs_) {
      in_step_ = 0;
      step_ += all_slabs_;
      --steps_left_;
    }
    return slab;
  }

  const HalfSlab* step_;
  int steps_left_;
  int in_step_ = 0;
  int key_slabs_;
  int own_slabs_;
  int all_slabs_;
  int before_group_;
  Stream stream_;
};

/// Adds up Q * K over a step's slabs of K, and returns the last of them.
__device__ __forceinline__ const HalfSlab& multiply_keys(BlockSlabs& slabs, const Blocks* queries,
                                                         int key_slabs, int team, int lane,
                                                         Scores& scores) {
  const HalfSlab* slab = nullptr;
  int s = 0;
  ATTNDIFF_KEEP_LOOP
  do {
    fp16::Fragment query[kSlabBlocks];
    ATTNDIFF_UNROLL
    for (int c = 0; c < kSlabBlocks; ++c) query[c] = queries[s].at[team][c].of(lane);
    slab = &slabs.take();
    ATTNDIFF_UNROLL
    for (int c = 0; c < kSlabBlocks; ++c) {
      ATTNDIFF_UNROLL
      for (int b = 0; b < kStepBlocks; ++b)
        fp16::multiply_add(scores.at[b], query[c], slab->blocks.at[b][c], lane);
      for (fp16::Strip& strip : scores.at) settle(strip.at[0][0]);
    }
  } while (++s < key_slabs);
  return *slab;
}

/// Matrix units truncate, so each step's sums start from zero and join the rest in plain fp32.
__device__ __forceinline__ void multiply_values(const Weights& weights, const HalfSlab& slab,
                                                int lane, fp16::Strip* outputs) {
  ATTNDIFF_UNROLL
  for (int c = 0; c < kSlabBlocks; ++c) {
    fp16::Strip sum = {};
    ATTNDIFF_UNROLL
    for (int b = 0; b < kStepBlocks; ++b) {
      fp16::multiply_add(sum, weights.low[b], slab.blocks.at[b][c], lane);
      fp16::multiply_add(sum, weights.high[b], slab.blocks.at[b][c], lane);
    }
    ATTNDIFF_UNROLL
    for (int r = 0; r < fp16::kRows; ++r) {
      ATTNDIFF_UNROLL
      for (int e = 0; e < fp16::kColumns; ++e)
        settle(outputs[c].at[r][e] += sum.at[r][e] * weights.to_output[r]);
    }
  }
}

template <int Strips>
__device__ __forceinline__ void store_rows(const ScreenBatch& batch, const RowTile& tile, int team,
                                           int lane, ScreenSums (&sums)[fp16::kRows],
                                           const fp16::Strip (&outputs)[Strips]) {
  const int channels = batch.values.channels;
  ATTNDIFF_UNROLL
  for (int r = 0; r < fp16::kRows; ++r) {
    ScreenSums& row = sums[r];
    ATTNDIFF_UNROLL
    for (int bits = 1; bits < fp16::kParts; bits *= 2)
      row.change_each([bits](float sum) { return sum + fp16::from_other_part(sum, bits); });
    const int in_tile = team * fp16::kSide + fp16::row_of(lane, r);
    if (in_tile >= tile.count) continue;
    const int64_t number = tile.rows_before + in_tile;
    if (blockIdx.y == 0 && fp16::part_of(lane) == 0) batch.sums[number] = row;
    float* const target = batch.weighted_values + number * channels;
    ATTNDIFF_UNROLL
    for (int s = 0; s < Strips; ++s) {
      ATTNDIFF_UNROLL
      for (int e = 0; e < fp16::kColumns; ++e) {
        const int c = (static_cast<int>(blockIdx.y) * Strips + s) * fp16::kSide +
                      fp16::part_of(lane) * fp16::kColumns + e;
        if (c < channels) target[c] = outputs[s].at[r][e];
      }
    }
  }
}

/// How many blocks a compute unit should hold at once. Registers set the limit.
inline constexpr int kBlocksAtOnce = 3;

/// The grid is tasks by groups of V's channels.
template <int SlabsInGroup>
__global__ void ATTNDIFF_BOUNDS_FOR_BLOCKS(kTileLanes, kBlocksAtOnce)
    // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes no references.
    screen_kernel(const ScreenBatch batch) {
  __shared__ BlockSlabs::Stream::Shared shared;
  const int team = static_cast<int>(threadIdx.x) / fp16::kLanes;
  const int lane = static_cast<int>(threadIdx.x) & (fp16::kLanes - 1);
  const SlabCounts& counts = batch.counts;
  const TileTask& task = batch.tasks[blockIdx.x];
  const RowTerms* const tile_rows = batch.row_terms + int64_t{blockIdx.x} * kRowsInTile;
  const RowTerms* const rows = tile_rows + int64_t{team} * fp16::kSide;
  const RowTerms first_row = tile_rows[0];
  const RowTerms last_row = tile_rows[task.tile.count - 1];
  const int first_step = first_row.first_key / kStepKeys;
  const int end_step = (last_row.end_key + kStepKeys - 1) / kStepKeys;
  // In these steps every row sees every key, with no cap or bias.
  const int first_plain = (last_row.first_key + kStepKeys - 1) / kStepKeys;
  const int end_plain = batch.problem.alibi_slopes.empty() && batch.problem.softcap == 0
                            ? first_row.end_key / kStepKeys
                            : 0;
  const auto cap = static_cast<float>(batch.problem.softcap * std::numbers::log2e);

  const int64_t steps_before = batch.heads[task.head].keys_before / kStepKeys + first_step;
  BlockSlabs slabs(shared, counts, batch.slabs + steps_before * counts.slabs_in_step(),
                   end_step - first_step);
  const Blocks* const queries = batch.query_blocks + int64_t{blockIdx.x} * counts.key_slabs();
  float factors[fp16::kRows];
  for (int r = 0; r < fp16::kRows; ++r) factors[r] = rows[fp16::row_of(lane, r)].factor;
  ScreenSums sums[fp16::kRows];
  fp16::Strip outputs[SlabsInGroup * kSlabBlocks] = {};

  for (int step = first_step; step < end_step; ++step) {
    Scores scores = {};
    const HalfSlab& keys = multiply_keys(slabs, queries, counts.key_slabs(), team, lane, scores);
    ATTNDIFF_UNROLL
    for (int r = 0; r < fp16::kRows; ++r) scores.unit[r] = factors[r] * keys.key_unit;
    if (step < first_plain || step >= end_plain) {
      turn_to_octaves(lane, scores);
      if (cap > 0) cap_scores(cap, lane, scores);
      bias_and_hide(rows, step * kStepKeys, lane, scores);
    }
    float levels[fp16::kRows];
    raise_tops(scores, lane, levels, sums, outputs);
    const Weights weights = weigh(scores, levels, keys, lane, sums);
    int part = 0;
    ATTNDIFF_KEEP_LOOP
    do {
      ATTNDIFF_UNROLL
      for (int s = 0; s < SlabsInGroup; ++s)
        multiply_values(weights, slabs.take(), lane, &outputs[s * kSlabBlocks]);
    } while (++part < counts.value_parts());
  }
  store_rows(batch, task.tile, team, lane, sums, outputs);
}

}  // namespace attndiff::screen
