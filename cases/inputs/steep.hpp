// Scores of several hundred, of both signs. The last channel lifts or lowers a whole row, and the
// one before puts three keys in four 300 below the rest, so that a running maximum jumps. The
// others are as in `peaked`, so a few keys share the weight. Like `normal` it does not adapt to the
// scale.
#pragma once

#include "cases/inputs/normal.hpp"

namespace attndiff {

/// What a key holds in those two channels.
inline constexpr float kSteepKey = 19.3F;

/// Neighbouring rows and heads take turns.
ATTNDIFF_HOST_DEVICE constexpr float steep_level(const Token& query) {
  const int64_t turn = (query.sequence + query.head + query.position) % 4;
  if (turn < 2) return turn == 0 ? -410 : 390;
  return turn == 2 ? 150 : 0;
}

template <typename Emit>
ATTNDIFF_HOST_DEVICE void steep_row(const InputSpec& spec, const Token& token, Emit emit) {
  const uint64_t key = row_key(spec, token);
  const int32_t last = channels_of(spec, token.role) - 1;
  float level = normal_value(key, last);
  float drop = normal_value(key, last - 1);
  if (token.role == Role::q) {
    level = steep_level(token) * spec.gain;
    drop = -300 * spec.gain;
  } else if (token.role == Role::k) {
    level = kSteepKey;
    drop = key % 4 == 0 ? 0 : kSteepKey;
  }
  const float noise = token.role == Role::q ? 4 : 1;
  emit([=](int32_t c) {
    return c == last ? level : c == last - 1 ? drop : normal_value(key, c) * noise;
  });
}

}  // namespace attndiff
