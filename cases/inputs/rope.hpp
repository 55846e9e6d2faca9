// RoPE tables hold hashed quarter turns, and Q and K are handed over turned backwards. So the
// operator's rotation is exact, and gives the generator's own values: the oracle needs no RoPE, and
// the cache can be checked bit for bit.
#pragma once

#include "cases/inputs/input_spec.hpp"

namespace attndiff {

struct RopeSpec {
  int32_t channels = 0;  // 0 for none
  bool interleaved = false;
};

struct Turn {
  float cos;
  float sin;
};

ATTNDIFF_HOST_DEVICE constexpr Turn rope_turn(uint64_t seed, int64_t position, int32_t pair) {
  const uint32_t quarters = hash_channel(hash_of(seed, Stream::turns, position), pair) >> 30;
  const float sign = quarters < 2 ? 1.0F : -1.0F;
  return quarters % 2 == 0 ? Turn{sign, 0} : Turn{0, sign};
}

/// One channel of the row that the rotation at `position` turns into `value_at`'s.
template <typename ValueAt>
ATTNDIFF_HOST_DEVICE float unrotated(RopeSpec rope, uint64_t seed, int64_t position,
                                     int32_t channel, ValueAt value_at) {
  if (channel >= rope.channels) return value_at(channel);
  const int32_t half = rope.channels / 2;
  const bool is_first = rope.interleaved ? channel % 2 == 0 : channel < half;
  const int32_t partner = rope.interleaved ? channel ^ 1 : (channel + half) % rope.channels;
  const Turn turn = rope_turn(seed, position, rope.interleaved ? channel / 2 : channel % half);
  if (turn.sin == 0) return turn.cos * value_at(channel);
  return (is_first ? turn.sin : -turn.sin) * value_at(partner);
}

}  // namespace attndiff
