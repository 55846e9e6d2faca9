// From one lane's dot products with a tile of keys to its scores.
#pragma once

#include "kernels/builtin/query_tile.hpp"
#include "kernels/builtin/tile_products.hpp"

namespace attndiff {

template <typename Shape>
class TileScorer {
 public:
  __device__ TileScorer(const AttentionArgs& args, const QueryTile& tile, Seat<Shape> seat)
      : args_(args),
        tile_(tile),
        seat_(seat),
        plain_(has_plain_scores(args) ? tile.keys_of_every_row(args.mask) : KeyRange{0, 0}) {}

  /// For the first tile of `keys`. Those past their end belong to another split, or to nobody.
  __device__ __forceinline__ void operator()(KeyRange keys, typename Shape::Shared& shared,
                                             Float4 (&dots)[Shape::kKeysPerLane]) const {
    if (plain_.within(keys).within({keys.begin, keys.begin + Shape::kKeys}).size() ==
        Shape::kKeys) {
      ATTNDIFF_UNROLL
      for (int i = 0; i < Shape::kKeysPerLane; ++i) {
        ATTNDIFF_UNROLL
        for (int row = 0; row < 4; ++row) dots[i][row] *= args_.scale;
      }
      return;
    }
    // Registers cannot be indexed by a loop, and unrolling would copy the modifier 16 times. So the
    // scores pass through the slots that this lane's weights are about to take.
    ATTNDIFF_UNROLL
    for (int i = 0; i < Shape::kKeysPerLane; ++i) slot(shared, i) = dots[i];
    modify_in_slots(keys, shared);
    ATTNDIFF_UNROLL
    for (int i = 0; i < Shape::kKeysPerLane; ++i) dots[i] = slot(shared, i);
  }

 private:
  __device__ Float4& slot(typename Shape::Shared& shared, int i) const {
    return shared.weights[seat_.share(i)][seat_.team];
  }

  __device__ __forceinline__ void modify_in_slots(KeyRange keys,
                                                  typename Shape::Shared& shared) const {
    ATTNDIFF_KEEP_LOOP
    for (int row = 0; row < 4 && 4 * seat_.team + row < tile_.rows; ++row) {
      const ScoreModifier modify = tile_.score_modifier(args_, 4 * seat_.team + row);
      ATTNDIFF_KEEP_LOOP
      for (int i = 0; i < Shape::kKeysPerLane; ++i) {
        const int64_t key = keys.begin + seat_.share(i);
        Float4& scores = slot(shared, i);
        scores[row] = key < keys.end ? modify(scores[row], key) : -INFINITY;
      }
    }
  }

  const AttentionArgs& args_;
  const QueryTile& tile_;
  Seat<Shape> seat_;
  KeyRange plain_;  // every row sees these keys, and only scales their dot products
};

}  // namespace attndiff
