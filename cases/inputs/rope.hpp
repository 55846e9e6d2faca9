// Q and K are handed over turned backwards, so the operator's rotation gives the generator's own
// values, to within the dtype's rounding. Every generator then keeps its structure, and the oracle
// needs no RoPE.
#pragma once

#include "cases/inputs/input_spec.hpp"

namespace attndiff {

struct Turn {
  float cos;
  float sin;
};

/// The other channel of a channel's pair, and the pair's column in the tables.
struct RopePair {
  ATTNDIFF_HOST_DEVICE constexpr RopePair(RopeSpec rope, int32_t channel)
      : is_first(rope.interleaved ? channel % 2 == 0 : channel < rope.channels / 2),
        partner(rope.interleaved ? channel ^ 1 : (channel + rope.channels / 2) % rope.channels),
        column(rope.interleaved ? channel / 2 : channel % (rope.channels / 2)) {}

  bool is_first;
  int32_t partner;
  int32_t column;
};

/// [position, pair], in the memory of whoever reads them.
struct RopeTables {
  const float* cosines = nullptr;
  const float* sines = nullptr;

  ATTNDIFF_HOST_DEVICE constexpr Turn at(RopeSpec rope, int64_t position, int32_t column) const {
    const int64_t index = position * (rope.channels / 2) + column;
    return {cosines[index], sines[index]};
  }
};

/// One channel of the row that the rotation at `position` turns into `value_at`'s.
template <typename ValueAt>
ATTNDIFF_HOST_DEVICE float unrotated(RopeSpec rope, RopeTables tables, int64_t position,
                                     int32_t channel, ValueAt value_at) {
  if (channel >= rope.channels) return value_at(channel);
  const RopePair pair(rope, channel);
  const Turn turn = tables.at(rope, position, pair.column);
  // Products of floats are exact in double.
  const double cos = turn.cos;
  const double sin = pair.is_first ? turn.sin : -turn.sin;
  return static_cast<float>((cos * value_at(channel) + sin * value_at(pair.partner)) /
                            (cos * cos + sin * sin));
}

}  // namespace attndiff
