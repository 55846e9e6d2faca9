// The two matrix products of attention, for one lane and one tile in shared memory.
#pragma once

#include "kernels/builtin/tile_shape.hpp"

namespace attndiff {

/// A lane's place in its block.
template <typename Shape>
struct Seat {
  __device__ explicit Seat(int lane)
      : team(lane / Shape::kTeamLanes), member(lane % Shape::kTeamLanes) {}

  /// The lane's i-th key of a tile, or its i-th group of four channels.
  __device__ int share(int i) const { return i * Shape::kTeamLanes + member; }

  __device__ bool has_keys() const {
    return Shape::kKeys >= Shape::kTeamLanes || member < Shape::kKeys;
  }

  int team, member;
};

/// Adds the dot products of the team's rows with the lane's keys to `dots`.
template <typename Shape>
__device__ __forceinline__ void multiply_keys(const typename Shape::Shared& shared,
                                              Seat<Shape> seat, int head_dim,
                                              Float4 (&dots)[Shape::kKeysPerLane]) {
  constexpr int kQuadsPerStep = 4;
  for (int first = 0; 4 * first < head_dim; first += kQuadsPerStep) {
    ATTNDIFF_UNROLL
    for (int step = 0; step < kQuadsPerStep; ++step) {
      const int quad = first + step;
      ATTNDIFF_UNROLL
      for (int i = 0; i < Shape::kKeysPerLane; ++i) {
        const Float4& key = shared.kv[seat.share(i)][quad];
        ATTNDIFF_UNROLL
        for (int c = 0; c < 4; ++c) {
          dots[i] = multiply_add(shared.queries[4 * quad + c][seat.team], key[c], dots[i]);
        }
      }
    }
  }
}

/// sums = sums * shrink + weights x values, for the team's rows and the lane's channels. The tile
/// is summed apart and in key order: long rows then round less, and telescoping sums stay exact.
template <typename Shape>
__device__ __forceinline__ void multiply_values(const typename Shape::Shared& shared,
                                                Seat<Shape> seat, Float4 shrink,
                                                Float4 (&sums)[4][Shape::kQuadsPerLane]) {
  constexpr int kQuadsPerPass = Shape::kQuadsPerLane < 2 ? 1 : 2;
  constexpr int kKeysPerStep = 8;
  ATTNDIFF_UNROLL
  for (int first = 0; first < Shape::kQuadsPerLane; first += kQuadsPerPass) {
    Float4 fresh[4][kQuadsPerPass] = {};
    ATTNDIFF_KEEP_LOOP
    for (int first_key = 0; first_key < Shape::kKeys; first_key += kKeysPerStep) {
      ATTNDIFF_UNROLL
      for (int step = 0; step < kKeysPerStep; ++step) {
        const Float4& weights = shared.weights[first_key + step][seat.team];
        ATTNDIFF_UNROLL
        for (int i = 0; i < kQuadsPerPass; ++i) {
          const Float4 value = shared.kv[first_key + step][seat.share(first + i)];
          ATTNDIFF_UNROLL
          for (int row = 0; row < 4; ++row) {
            fresh[row][i] = multiply_add(value, weights[row], fresh[row][i]);
          }
        }
      }
    }
    ATTNDIFF_UNROLL
    for (int row = 0; row < 4; ++row) {
      ATTNDIFF_UNROLL
      for (int i = 0; i < kQuadsPerPass; ++i) {
        sums[row][first + i] = multiply_add(sums[row][first + i], shrink[row], fresh[row][i]);
      }
    }
  }
}

}  // namespace attndiff
