// As in real models, the first key scores 7 to 9 above the others, by head, and from 16K keys on
// those together outweigh it. Their values share a sign, so that weights which underflow show.
// A larger scale widens the gap.
#pragma once

#include "cases/inputs/normal.hpp"

namespace attndiff {

/// What the first key holds in its last channel, where the others hold 0.
inline constexpr float kLongTailKey = 3;

template <typename Emit>
ATTNDIFF_HOST_DEVICE void long_tail_row(const InputSpec& spec, const Token& token, Emit emit) {
  const uint64_t key = row_key(spec, token);
  const bool is_first_key = token.position == 0;
  const int32_t shift = token.role == Role::v && !is_first_key ? 4 : 0;
  const int32_t last = channels_of(spec, token.role) - 1;
  float lead = normal_value(key, last, shift);
  if (token.role == Role::k) lead = is_first_key ? kLongTailKey : 0;
  if (token.role == Role::q) lead = static_cast<float>(72 - token.head * 10 % 17) * spec.gain / 8;
  const float noise = token.role == Role::q ? 0.25F : 1;
  emit([=](int32_t c) { return c == last ? lead : normal_value(key, c, shift) * noise; });
}

}  // namespace attndiff
