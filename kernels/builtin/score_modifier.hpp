#pragma once

#include "kernels/builtin/query_tile.hpp"
#include "runtime/float4.hpp"

namespace attndiff {

/// Turns the dot products of four consecutive rows into scores: scaled, and -inf where masked.
class ScoreModifier {
 public:
  /// Keys from `key_end` on are hidden too: they belong to another split, or to nobody.
  __device__ ScoreModifier(const AttentionArgs& args, const QueryTile& tile, int first_row,
                           int64_t key_end)
      : args_(args),
        key_end_(key_end),
        unmasked_(tile.keys_of_every_row(args.mask).within({0, key_end})),
        first_position_(tile.position(first_row)) {
    ATTNDIFF_UNROLL
    for (int row = 0; row < 4; ++row) {
      steps_[row] = static_cast<int>(tile.position(first_row + row) - first_position_);
    }
  }

  /// The build forbids contraction, so a score is rounded before the maximum is subtracted from it,
  /// and equal scores get equal weights of exactly 1.
  __device__ __forceinline__ Float4 operator()(Float4 dots, int64_t key) const {
    ATTNDIFF_UNROLL
    for (int row = 0; row < 4; ++row) dots[row] *= args_.scale;
    if (key >= unmasked_.begin && key < unmasked_.end) return dots;
    ATTNDIFF_UNROLL
    for (int row = 0; row < 4; ++row) {
      const int64_t position = first_position_ + steps_[row];
      const KeyRange seen = args_.mask.keys_seen(position, position, key_end_);
      if (key < seen.begin || key >= seen.end) dots[row] = -INFINITY;
    }
    return dots;
  }

 private:
  const AttentionArgs& args_;
  int64_t key_end_;
  KeyRange unmasked_;
  int64_t first_position_;
  int steps_[4];
};

}  // namespace attndiff
