// The first kernel: S and dP. A block takes one tile of rows and one split of its keys, weighs the
// scores as the forward oracle does, and stores the weights and dP.
#pragma once

#include "oracles/gpu/attention_backward/panel.hpp"
#include "oracles/gpu/attention_backward/slab_run.hpp"
#include "oracles/gpu/tile_softmax.hpp"

namespace attndiff {

using ScoringRun = SlabRun<Slab, 1>;

__device__ __forceinline__ fp32::Strip load_left(const float* __restrict__ values, int lane) {
  struct alignas(fp64::kRows * sizeof(float)) Column {
    float at[fp64::kRows];
  };
  fp32::Strip strip;
  ATTNDIFF_UNROLL
  for (int e = 0; e < fp64::kColumns; ++e) {
    const Column column = reinterpret_cast<const Column*>(values)[e * fp64::kLanes + lane];
    ATTNDIFF_UNROLL
    for (int r = 0; r < fp64::kRows; ++r) strip.at[e][r] = column.at[r];
  }
  return strip;
}

/// Multiplies a team's rows by the next `count` slabs, and returns the last of those.
__device__ __forceinline__ const Slab& multiply_rows(StepScores& products, const LeftSlab* rows,
                                                     ScoringRun& run, int count, int lane) {
  const Slab* keys = nullptr;
  ATTNDIFF_KEEP_LOOP
  do {
    fp32::Strip narrow[kChannelBlocks];
    ATTNDIFF_UNROLL
    for (int c = 0; c < kChannelBlocks; ++c) narrow[c] = load_left(rows->strips[c], lane);
    keys = &run.take();
    ATTNDIFF_UNROLL
    for (int c = 0; c < kChannelBlocks; ++c) {
      fp64::Strip strip;
      for_each_element([&](int e, int r) { strip.at[e][r] = fp32::widened(narrow[c].at[e][r]); });
      ATTNDIFF_UNROLL
      for (int b = 0; b < kKeyBlocks; ++b)
        fp64::multiply_add(products[b], strip, keys->blocks[c][b], lane);
    }
    ++rows;
  } while (--count > 0);
  return *keys;
}

/// The derivative of the softcap at each dot product. They pass through memory, so that tanh is not
/// unrolled.
__device__ __forceinline__ void store_cap_slopes(const ProblemView& problem, const StepScores& dots,
                                                 PairMatrix* slopes, int lane) {
  const auto slope = [&](int b, int e, int r) -> double& {
    return slopes[int64_t{b} * kTeamsInTile].at[e][fp64::row_of(lane, r)][fp64::part_of(lane)];
  };
  ATTNDIFF_UNROLL
  for (int b = 0; b < kKeyBlocks; ++b)
    for_each_element([&](int e, int r) { slope(b, e, r) = dots[b].at[e][r]; });
  ATTNDIFF_KEEP_LOOP
  for (int i = 0; i < kKeyBlocks * fp64::kColumns * fp64::kRows; ++i) {
    double& value =
        slope(i % kKeyBlocks, i / kKeyBlocks % fp64::kColumns, i / kKeyBlocks / fp64::kColumns);
    const double capped = problem.capped(problem.scale * value) / problem.softcap;
    value = 1 - capped * capped;
  }
}

/// The grid is tiles by splits.
template <bool IsPlain>
__global__ void ATTNDIFF_BOUNDS_FOR_BLOCKS(kLanesInTile, (IsPlain ? 3 : 2))
    // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes no references.
    score_pairs_kernel(const Panel panel) {
  __shared__ ScoringRun::Shared shared_slabs;
  __shared__ typename TileSoftmax<IsPlain>::Shared shared_softmax;
  const PanelTile& tile = panel.tiles[blockIdx.x];
  const KeyRange keys = panel.split_of(tile, blockIdx.y);
  const auto key_count = static_cast<int>(keys.count());
  if (key_count == 0) return;
  const TileSoftmax<IsPlain> softmax(shared_softmax, panel.scoring, tile.rows, keys.first,
                                     Pass::weights);
  const int team = softmax.team();
  const int lane = softmax.lane();

  const LeftSlab* queries =
      panel.left_slabs_of(int64_t{blockIdx.x} * kBlockSide + int64_t{team} * fp64::kSide);
  ScoringRun run(shared_slabs, panel.step_of(tile.keys_before + keys.first), 1,
                 key_count / kKeysInStep * 2 * panel.slabs);
  auto& sums = softmax.sums();
  // Only the first column is used. As a strip, it is scaled with the other sums.
  fp64::Strip deltas[1] = {};
  int visible_keys[fp64::kRows] = {};
  PairBlock* pairs = panel.pairs + tile.pair_index(keys.first) + team;

  for (int done = 0; done < key_count; done += kKeysInStep) {
    StepScores scores = {};
    const Slab& last_of_keys = multiply_rows(scores, queries, run, panel.slabs, lane);
    if (!IsPlain && panel.cap_slopes != nullptr)
      store_cap_slopes(panel.problem(), scores, panel.cap_slopes + (pairs - panel.pairs), lane);
    softmax.mask(done, scores);
    ATTNDIFF_UNROLL
    for (int r = 0; !IsPlain && r < fp64::kRows; ++r) {
      for_each_score(scores, lane, r,
                     [&](double score, int) { visible_keys[r] += std::isinf(score) ? 0 : 1; });
    }
    softmax.weigh(done, last_of_keys, scores, deltas);
    ATTNDIFF_UNROLL
    for (int b = 0; b < kKeyBlocks; ++b)
      pairs[int64_t{b} * kTeamsInTile].weights.store(scores[b], lane);

    StepScores d_weights = {};
    multiply_rows(d_weights, queries + panel.slabs, run, panel.slabs, lane);
    ATTNDIFF_UNROLL
    for (int b = 0; b < kKeyBlocks; ++b, pairs += kTeamsInTile) {
      pairs->d_weights.store(d_weights[b], lane);
      ATTNDIFF_UNROLL
      for (int r = 0; r < fp64::kRows; ++r) {
        if (fp64::part_of(lane) == 0)
          pairs->tops[fp64::row_of(lane, r)] = static_cast<int64_t>(sums[r].top);
        ATTNDIFF_UNROLL
        for (int e = 0; e < fp64::kColumns; ++e)
          deltas[0].at[0][r] += scores[b].at[e][r] * d_weights[b].at[e][r];
      }
    }
  }

  ATTNDIFF_UNROLL
  for (int r = 0; r < fp64::kRows; ++r) {
    gather_parts(sums[r]);
    const SplitSums split{sums[r], summed_over_parts(deltas[0].at[0][r]),
                          summed_over_parts(visible_keys[r])};
    const int in_tile = team * fp64::kSide + fp64::row_of(lane, r);
    if (fp64::part_of(lane) == 0)
      panel.split_sums[Panel::split_index(tile, blockIdx.y, in_tile)] = split;
  }
}

}  // namespace attndiff
