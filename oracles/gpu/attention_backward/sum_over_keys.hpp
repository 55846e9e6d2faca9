// The second kernel: dQ. A block takes one tile of rows, one split of its keys and one slab of
// channels. The budgets also need P K and P V, but only to three digits.
#pragma once

#include "oracles/gpu/attention_backward/true_pair.hpp"
#include "oracles/gpu/tile_softmax.hpp"

namespace attndiff {

/// A team's share of a PairBlock.
struct PairsByRows {
  fp64::Strip weights;
  fp64::Strip d_weights;
  int64_t tops[fp64::kRows];

  __device__ __forceinline__ void load(const PairBlock& block, int lane) {
    weights = block.weights.by_rows(lane);
    d_weights = block.d_weights.by_rows(lane);
    ATTNDIFF_UNROLL
    for (int r = 0; r < fp64::kRows; ++r) tops[r] = block.tops[fp64::row_of(lane, r)];
  }
};

/// The grid is slabs of tiles by splits. Blocks that read the same pairs are neighbours, so that
/// all but one find them in the cache.
template <bool IsCapped>
__global__ void ATTNDIFF_BOUNDS_FOR_BLOCKS(kLanesInTile, kResidentBlocks)
    // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes no references.
    sum_over_keys_kernel(const Panel panel) {
  __shared__ SlabRun<KeySlab, 2>::Shared shared_slabs;
  const int team = static_cast<int>(threadIdx.x) / fp64::kLanes;
  const int lane = static_cast<int>(threadIdx.x) & (fp64::kLanes - 1);
  const int tile_number = static_cast<int>(blockIdx.x) / panel.slabs;
  const int slab_number = static_cast<int>(blockIdx.x) % panel.slabs;
  const PanelTile& tile = panel.tiles[tile_number];
  const KeyRange keys = panel.split_of(tile, blockIdx.y);
  if (keys.count() == 0) return;

  const auto steps = static_cast<int>(keys.count() / fp64::kSide);
  SlabRun<KeySlab, 2> run(
      shared_slabs,
      panel.key_slabs + (tile.keys_before + keys.first) / fp64::kSide * panel.slabs + slab_number,
      panel.slabs, steps);
  BudgetTurns turns(slab_number, panel.slabs);
  RowFactors rows[fp64::kRows];
  ATTNDIFF_UNROLL
  for (int r = 0; r < fp64::kRows; ++r) {
    rows[r] = panel.factors_of(
        int64_t{tile_number} * kBlockSide + int64_t{team} * fp64::kSide + fp64::row_of(lane, r), 0);
  }
  fp64::Strip dq[kChannelBlocks] = {};
  fp32::RoughSums weighted_keys[kChannelBlocks] = {};
  fp32::RoughSums out[kChannelBlocks] = {};
  float squared_errors[fp64::kRows] = {};

  int64_t at = tile.pair_index(keys.first) + team;
  PairsByRows pairs;
  if (kLoadsAhead) pairs.load(panel.pairs[at], lane);
  for (int left = steps; left > 0; --left) {
    if (lane == 0 && left > kPrefetchedSteps)
      prefetch(&panel.pairs[at + int64_t{kPrefetchedSteps} * kTeamsInTile]);
    if (!kLoadsAhead) pairs.load(panel.pairs[at], lane);
    const fp64::Strip slopes = IsCapped ? panel.cap_slopes[at].by_rows(lane) : fp64::Strip{};
    const KeySlab& slab = run.take();
    const auto pair_at = [&](int e, int r) {
      return TruePair{pairs.weights.at[e][r] * rows[r].scale.factor_for(pairs.tops[r]),
                      pairs.d_weights.at[e][r], IsCapped ? slopes.at[e][r] : 1};
    };
    fp64::Strip d_scores;
    fp32::Strip by_delta;
    fp32::Strip weights;
    for_each_element([&](int e, int r) {
      const PairTermsOf<float> terms = pair_at(e, r).rough(panel.rule, rows[r], 0);
      d_scores.at[e][r] = pair_at(e, r).d_score(rows[r]);
      by_delta.at[e][r] = terms.by_delta;
      weights.at[e][r] = terms.used_weight;
    });
    if (turns.is_ours()) {
      for_each_element([&](int e, int r) {
        const int key = column_of(lane, e);
        const float error =
            slab.key_norms[key] *
            pair_at(e, r).rough(panel.rule, rows[r], slab.value_norms[key]).score_error;
        settle(squared_errors[r] += error * error);
      });
    }
    at += left > 1 ? kTeamsInTile : 0;
    if (kLoadsAhead) pairs.load(panel.pairs[at], lane);
    ATTNDIFF_UNROLL
    for (int c = 0; c < kChannelBlocks; ++c) {
      fp32::multiply_exactly(dq[c], d_scores, slab.keys[c], lane);
      fp32::multiply_roughly(weighted_keys[c], by_delta, slab.keys[c], lane);
      fp32::multiply_roughly(out[c], weights, slab.values[c], lane);
    }
  }

  ATTNDIFF_UNROLL
  for (int r = 0; r < fp64::kRows; ++r) {
    const int64_t row =
        Panel::split_index(tile, blockIdx.y, team * fp64::kSide + fp64::row_of(lane, r));
    const double errors = summed_over_parts(squared_errors[r]);
    if (fp64::part_of(lane) == 0) panel.split_errors[row * panel.slabs + slab_number] = errors;
    SplitChannel* channels =
        panel.split_channels + (row * panel.slabs + slab_number) * kChannelsInSlab;
    ATTNDIFF_UNROLL
    for (int c = 0; c < kChannelBlocks; ++c) {
      ATTNDIFF_UNROLL
      for (int e = 0; e < fp64::kColumns; ++e) {
        channels[c * fp64::kSide + column_of(lane, e)] = {
            dq[c].at[e][r], static_cast<float>(weighted_keys[c].at[e][r]),
            static_cast<float>(out[c].at[e][r])};
      }
    }
  }
}

}  // namespace attndiff
