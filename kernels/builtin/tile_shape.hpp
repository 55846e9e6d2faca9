#pragma once

#include <algorithm>

#include "kernels/builtin/attention_args.hpp"
#include "runtime/float4.hpp"

namespace attndiff {

inline constexpr int kBlockLanes = 128;

/// The geometry of a block for head sizes up to `HeadBucket`. A team is a few adjacent lanes that
/// own four rows. It divides a tile's keys among its lanes for the scores, and the channels for the
/// output. No team spans two waves of 32.
template <int HeadBucket>
struct TileShape {
  static constexpr int kChannels = HeadBucket;
  static constexpr int kValueChannels = std::min(HeadBucket, kLargestValueDim);
  static constexpr int kTeamLanes = HeadBucket <= 128 ? 8 : HeadBucket <= 256 ? 16 : 32;
  static constexpr int kTeams = kBlockLanes / kTeamLanes;
  static constexpr int kRows = 4 * kTeams;
  static constexpr int kKeys = 256 / kTeamLanes;
  /// The largest bucket has room for fewer keys than a team has lanes, so some lanes get none.
  static constexpr int kKeysPerLane = ceil_div(kKeys, kTeamLanes);
  static constexpr int kQuadsPerLane = kValueChannels / 4 / kTeamLanes;

  /// The spare columns spread consecutive keys over the memory banks.
  struct Shared {
    Float4 queries[kChannels][kTeams];    // one channel of a team's four rows
    Float4 kv[kKeys][kChannels / 4 + 1];  // four channels of a key, and then of its value
    Float4 weights[kKeys][kTeams + 1];    // one key's weight in a team's four rows
  };
  static_assert(sizeof(Shared) <= 65536);
};

/// Calls `body` with the smallest TileShape that holds both head sizes.
template <typename Body>
decltype(auto) with_tile_shape(const AttentionArgs& args, Body&& body) {
  const int head_dim = std::max(args.head_dim, args.v_head_dim);
  if (head_dim <= 32) return body(TileShape<32>{});
  if (head_dim <= 64) return body(TileShape<64>{});
  if (head_dim <= 128) return body(TileShape<128>{});
  if (head_dim <= 256) return body(TileShape<256>{});
  return body(TileShape<kLargestHeadDim>{});
}

/// Folds `value` over `Lanes` adjacent lanes, which all get the same bits. The whole wave must
/// call.
template <int Lanes, typename T, typename Fold>
__device__ __forceinline__ T fold_lanes(T value, Fold fold) {
  ATTNDIFF_UNROLL
  for (int distance = 1; distance < Lanes; distance *= 2) {
    value = fold(value, __shfl_xor(value, distance, Lanes));
  }
  return value;
}

}  // namespace attndiff
