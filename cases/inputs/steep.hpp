// Scores of several hundred, of both signs. The first channel lifts or lowers a whole row, and the
// second puts three keys in four 300 below the rest, so that a running maximum jumps. The others
// are as in `peaked`, so a few keys share the weight. Like `normal` it does not adapt to the scale.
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
  float first = normal_value(key, 0);
  float second = normal_value(key, 1);
  if (token.role == Role::q) {
    first = steep_level(token) * spec.gain;
    second = -300 * spec.gain;
  } else if (token.role == Role::k) {
    first = kSteepKey;
    second = key % 4 == 0 ? 0 : kSteepKey;
  }
  const float noise = token.role == Role::q ? 4 : 1;
  emit([=](int32_t c) { return c > 1 ? normal_value(key, c) * noise : c == 0 ? first : second; });
}

}  // namespace attndiff
