// The third kernel: dK and dV. A block takes one KeyTask and one slab of channels, and adds to what
// the earlier panels gave.
#pragma once

#include "oracles/gpu/attention_backward/true_pair.hpp"
#include "oracles/gpu/tile_softmax.hpp"

namespace attndiff {

/// A team's share of a PairBlock.
struct PairsByKeys {
  fp64::Strip weights;
  fp64::Strip d_weights;
  int64_t tops[fp64::kColumns];

  __device__ __forceinline__ void load(const PairBlock& block, int lane) {
    weights = block.weights.by_keys(lane);
    d_weights = block.d_weights.by_keys(lane);
    ATTNDIFF_UNROLL
    for (int e = 0; e < fp64::kColumns; ++e)
      tops[e] = block.tops[PairMatrix::row_in_column(lane, e)];
  }
};

/// The grid is slabs of tasks, for the same reason as in sum_over_keys_kernel.
template <bool IsCapped>
__global__ void ATTNDIFF_BOUNDS_FOR_BLOCKS(kLanesInTile, kResidentBlocks)
    // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes no references.
    sum_over_rows_kernel(const Panel panel) {
  __shared__ SlabRun<RowSlab, 2>::Shared shared_slabs;
  const int team = static_cast<int>(threadIdx.x) / fp64::kLanes;
  const int lane = static_cast<int>(threadIdx.x) & (fp64::kLanes - 1);
  const KeyTask task = panel.key_tasks[static_cast<int>(blockIdx.x) / panel.slabs];
  const int slab_number = static_cast<int>(blockIdx.x) % panel.slabs;
  const int64_t first_key = task.first_key + int64_t{team} * fp64::kSide;

  SlabRun<RowSlab, 2> run(shared_slabs,
                          panel.slabs_of(int64_t{task.first_tile} * kBlockSide) + slab_number,
                          panel.slabs, (task.end_tile - task.first_tile) * kTeamsInTile);
  BudgetTurns turns(slab_number, panel.slabs);
  KeySums& sums =
      panel.key_sums[(task.sums_before * kTeamsInTile + team) * panel.slabs + slab_number];
  fp64::Strip dk[kChannelBlocks];
  fp64::Strip dv[kChannelBlocks];
  ATTNDIFF_UNROLL
  for (int c = 0; c < kChannelBlocks; ++c) {
    dk[c] = fp64::load_strip(sums.dk[c], lane);
    dv[c] = fp64::load_strip(sums.dv[c], lane);
  }
  const KeySlab& own_keys = panel.key_slabs[(panel.tiles[task.first_tile].keys_before + first_key) /
                                            fp64::kSide * panel.slabs];
  float value_norms[fp64::kRows];
  ATTNDIFF_UNROLL
  for (int r = 0; r < fp64::kRows; ++r)
    value_norms[r] = own_keys.value_norms[PairMatrix::key_of(lane, r)];
  float squared_key_errors[fp64::kRows] = {};
  float squared_weight_errors[fp64::kRows] = {};

  // A band is sixteen rows. Pairs evict the tiles from the cache, so each is read well ahead.
  const auto index_in = [&](int tile) {
    return panel.tiles[std::min(tile, task.end_tile - 1)].pair_index(task.first_key);
  };
  const int of_team = team * kTeamsInTile;
  const int end = task.end_tile * kTeamsInTile;
  int64_t at = index_in(task.first_tile);
  int64_t of_next_tile = 0;
  PairsByKeys pairs;
  if (kLoadsAhead) pairs.load(panel.pairs[at + of_team], lane);
  for (int band = task.first_tile * kTeamsInTile; band < end; ++band) {
    const int in_tile = band % kTeamsInTile;
    const auto index_after = [&](int bands) {
      return in_tile + bands < kTeamsInTile ? at + bands
                                            : of_next_tile + (in_tile + bands - kTeamsInTile);
    };
    const int64_t following = index_after(1);
    if (!kLoadsAhead) pairs.load(panel.pairs[at + of_team], lane);
    if (lane == 0) prefetch(&panel.pairs[index_after(kPrefetchedSteps) + of_team]);
    if (in_tile == 0) of_next_tile = index_in(band / kTeamsInTile + 1);
    const fp64::Strip slopes =
        IsCapped ? panel.cap_slopes[at + of_team].by_keys(lane) : fp64::Strip{};
    const RowSlab& slab = run.take();
    const auto row_at = [&](int e) -> const RowFactors& {
      return slab.factors[PairMatrix::row_in_column(lane, e)];
    };
    fp64::Strip weights = pairs.weights;
    const auto pair_at = [&](int e, int r) {
      return TruePair{weights.at[e][r], pairs.d_weights.at[e][r], IsCapped ? slopes.at[e][r] : 1};
    };
    for_each_element(
        [&](int e, int r) { weights.at[e][r] *= row_at(e).scale.factor_for(pairs.tops[e]); });
    if (turns.is_ours()) {
      for_each_element([&](int e, int r) {
        const PairTermsOf<float> terms = pair_at(e, r).rough(panel.rule, row_at(e), value_norms[r]);
        const float key_error = terms.key_error * row_at(e).query_norm;
        const float weight_error = terms.weight_error * row_at(e).rough.d_out_norm;
        squared_key_errors[r] += key_error * key_error;
        squared_weight_errors[r] += weight_error * weight_error;
        settle(squared_key_errors[r], squared_weight_errors[r]);
      });
    }
    fp64::Strip d_scores;
    for_each_element([&](int e, int r) { d_scores.at[e][r] = pair_at(e, r).d_score(row_at(e)); });
    at = following;
    if (kLoadsAhead) pairs.load(panel.pairs[at + of_team], lane);
    ATTNDIFF_UNROLL
    for (int c = 0; c < kChannelBlocks; ++c) {
      fp32::multiply_exactly(dk[c], d_scores, slab.queries[c], lane);
      fp32::multiply_exactly(dv[c], weights, slab.d_out[c], lane);
    }
  }

  ATTNDIFF_UNROLL
  for (int c = 0; c < kChannelBlocks; ++c) {
    fp64::store_strip(sums.dk[c], dk[c], lane);
    fp64::store_strip(sums.dv[c], dv[c], lane);
  }
  ATTNDIFF_UNROLL
  for (int r = 0; r < fp64::kRows; ++r) {
    const double key_errors = summed_over_parts(squared_key_errors[r]);
    const double weight_errors = summed_over_parts(squared_weight_errors[r]);
    if (fp64::part_of(lane) != 0) continue;
    sums.squared_key_errors[PairMatrix::key_of(lane, r)] += key_errors;
    sums.squared_weight_errors[PairMatrix::key_of(lane, r)] += weight_errors;
  }
}

}  // namespace attndiff
