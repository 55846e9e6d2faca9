// The screen's online softmax, over the scores of one step as a team's lanes hold them.
//
// A step's weights are relative to its own largest, so that fp16 holds them however far below the
// row's top they lie.
#pragma once

#include "oracles/gpu/screen/operands.hpp"

namespace attndiff::screen {

struct Scores {
  fp16::Strip at[kStepBlocks];
  /// Makes octaves of a row's scores. In most steps it is applied along with the exponent's offset.
  float unit[fp16::kRows];
};

/// A step's weights, each the sum of two fp16 values.
struct Weights {
  fp16::Fragment high[kStepBlocks];
  fp16::Fragment low[kStepBlocks];
  /// Brings a row's product with V's operand to its running sum.
  float to_output[fp16::kRows];
};

/// Calls `use(score, key)` for each of a lane's scores in row `r`. Keys count from the step's
/// first.
template <typename Use>
__device__ __forceinline__ void each_score(Scores& scores, int lane, int r, Use use) {
  ATTNDIFF_UNROLL
  for (int b = 0; b < kStepBlocks; ++b) {
    ATTNDIFF_UNROLL
    for (int e = 0; e < fp16::kColumns; ++e)
      use(scores.at[b].at[r][e], b * fp16::kSide + fp16::part_of(lane) * fp16::kColumns + e);
  }
}

__device__ __forceinline__ void turn_to_octaves(int lane, Scores& scores) {
  ATTNDIFF_UNROLL
  for (int r = 0; r < fp16::kRows; ++r) {
    each_score(scores, lane, r, [&](float& score, int) { score *= scores.unit[r]; });
    scores.unit[r] = 1;
  }
}

/// `cap` is in octaves, like the scores.
__device__ __forceinline__ void cap_scores(float cap, int lane, Scores& scores) {
  const float inverse = 1 / cap;
  ATTNDIFF_UNROLL
  for (int r = 0; r < fp16::kRows; ++r)
    each_score(scores, lane, r, [&](float& score, int) { score = cap * tanhf(score * inverse); });
}

/// Adds ALiBi to scores in octaves, and hides the keys outside each row's range. `rows` are the
/// team's.
__device__ __forceinline__ void bias_and_hide(const RowTerms* rows, int first_key, int lane,
                                              Scores& scores) {
  ATTNDIFF_UNROLL
  for (int r = 0; r < fp16::kRows; ++r) {
    const RowTerms row = rows[fp16::row_of(lane, r)];
    each_score(scores, lane, r, [&](float& score, int in_step) {
      const int key = first_key + in_step;
      const float biased = score - row.slope * fabsf(static_cast<float>(row.own_key - key));
      score = key < row.first_key || key >= row.end_key ? ScreenSums::kHiddenScore : biased;
    });
  }
}

/// Raises each row's top to its scores. `levels` get the whole octaves that bound those.
template <int Strips>
__device__ __forceinline__ void raise_tops(Scores& scores, int lane, float (&levels)[fp16::kRows],
                                           ScreenSums (&sums)[fp16::kRows],
                                           fp16::Strip (&outputs)[Strips]) {
  bool rises = false;
  ATTNDIFF_UNROLL
  for (int r = 0; r < fp16::kRows; ++r) {
    float most = ScreenSums::kHiddenScore;
    each_score(scores, lane, r, [&](float score, int) { most = fmaxf(most, score); });
    ATTNDIFF_UNROLL
    for (int bits = 1; bits < fp16::kParts; bits *= 2)
      most = fmaxf(most, fp16::from_other_part(most, bits));
    most = fmaxf(most * scores.unit[r], ScreenSums::kLowestScore);
    sums[r].max_score = fmaxf(sums[r].max_score, most);
    levels[r] = ceilf(most);
    rises = rises || levels[r] > sums[r].top;
  }
  if (__any(rises ? 1 : 0) == 0) return;
  ATTNDIFF_UNROLL
  for (int r = 0; r < fp16::kRows; ++r) {
    const float factor = fp16::quick_exp2(fminf(sums[r].top - levels[r], 0));
    sums[r].top = fmaxf(sums[r].top, levels[r]);
    sums[r].scale_by(factor);
    ATTNDIFF_UNROLL
    for (fp16::Strip& strip : outputs) {
      ATTNDIFF_UNROLL
      for (float& output : strip.at[r]) output *= factor;
    }
  }
}

/// Adds the step's weights to the lane's share of its rows' sums.
__device__ __forceinline__ Weights weigh(const Scores& scores, const float (&levels)[fp16::kRows],
                                         const HalfSlab& slab, int lane,
                                         ScreenSums (&sums)[fp16::kRows]) {
  Weights weights;
  WeightedSums<float> added[fp16::kRows];
  ATTNDIFF_UNROLL
  for (int b = 0; b < kStepBlocks; ++b) {
    const KeyNorms norms = slab.norms[b * fp16::kParts + fp16::part_of(lane)];
    fp16::Strip high;
    fp16::Strip low;
    ATTNDIFF_UNROLL
    for (int r = 0; r < fp16::kRows; ++r) {
      ATTNDIFF_UNROLL
      for (int e = 0; e < fp16::kColumns; ++e) {
        const float score = scores.at[b].at[r][e];
        const float weight = fp16::quick_exp2(score * scores.unit[r] + (kFullOctave - levels[r]));
        added[r].add_key(weight, score, norms.of_key[e], norms.squared_of_value[e]);
        high.at[r][e] = high_part(weight);
        low.at[r][e] = weight - high.at[r][e];
      }
      settle_sums(added[r]);
    }
    weights.high[b] = fp16::left_of(high, lane);
    weights.low[b] = fp16::left_of(low, lane);
  }
  ATTNDIFF_UNROLL
  for (int r = 0; r < fp16::kRows; ++r) {
    const float factor = fp16::quick_exp2(levels[r] - kFullOctave - sums[r].top);
    added[r].weighted_abs_scores *= scores.unit[r];
    added[r].scale_by(factor);
    sums[r].add(added[r]);
    weights.to_output[r] = factor * slab.value_unit;
  }
  return weights;
}

}  // namespace attndiff::screen
