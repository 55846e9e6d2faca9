#pragma once

#include <cfloat>

#include "kernels/builtin/tile_shape.hpp"

namespace attndiff {

/// One lane's part of the running softmax of its team's four rows. Weights are exp(score - base).
template <typename Shape>
struct OnlineSoftmax {
  /// The base follows the maximum only in steps larger than this. Each step rounds every earlier
  /// weight, and slowly rising scores would otherwise take one step in every tile.
  static constexpr float kSlack = 1;

  using Scores = Float4[Shape::kKeysPerLane];

  /// The team's highest score in each row. The whole wave must call.
  __device__ __forceinline__ static Float4 highest(const Scores& scores) {
    const auto larger = [](float a, float b) { return a > b ? a : b; };
    Float4 result = scores[0];
    ATTNDIFF_UNROLL
    for (int row = 0; row < 4; ++row) {
      float top = scores[0][row];
      ATTNDIFF_UNROLL
      for (int i = 1; i < Shape::kKeysPerLane; ++i) top = larger(top, scores[i][row]);
      result[row] = fold_lanes<Shape::kTeamLanes>(top, larger);
    }
    return result;
  }

  /// Replaces scores by weights, and returns the factor by which earlier sums must shrink.
  __device__ __forceinline__ Float4 weigh(Scores& scores, Float4 top) {
    Float4 shrink{1, 1, 1, 1};
    ATTNDIFF_UNROLL
    for (int row = 0; row < 4; ++row) {
      if (top[row] - base[row] > kSlack) {
        shrink[row] = expf(base[row] - top[row]);
        base[row] = top[row];
        total[row] *= shrink[row];
      }
      float sum = 0;
      ATTNDIFF_UNROLL
      for (int i = 0; i < Shape::kKeysPerLane; ++i) {
        scores[i][row] = expf(scores[i][row] - base[row]);
        sum += scores[i][row];
      }
      total[row] += sum;
    }
    return shrink;
  }

  /// Finite, so that a masked score minus the base is -inf and not NaN.
  float base[4] = {-FLT_MAX, -FLT_MAX, -FLT_MAX, -FLT_MAX};
  /// Of this lane's weights. In fp32 a long row's many small ones would be rounded away.
  double total[4] = {};
};

}  // namespace attndiff
