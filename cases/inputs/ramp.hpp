// Scores that rise, or fall, by at least 4 for each doubling of the key's position. A ramp in the
// logarithm keeps key j the same at every length, and still moves the running maximum at 1M keys.
#pragma once

#include "cases/inputs/normal.hpp"

namespace attndiff {

/// log2(1 + position / 32), exact at powers of two and straight between them.
ATTNDIFF_HOST_DEVICE constexpr float ramp_height(int64_t position) {
  const int64_t x = position + 32;
  int32_t octave = 5;
  while (x >> (octave + 1) != 0) ++octave;
  const int64_t fraction = ((x << 12) >> octave) - (1 << 12);
  return static_cast<float>((int64_t{octave - 5} << 12) + fraction) * 0x1p-12F;
}

template <typename Emit>
ATTNDIFF_HOST_DEVICE void ramp_row(const InputSpec& spec, const Token& token, Emit emit) {
  const uint64_t key = row_key(spec, token);
  float first_channel = normal_value(key, 0);
  if (token.role == Role::k) first_channel = ramp_height(token.position);
  if (token.role == Role::q)
    first_channel = (token.head + token.position) % 2 == 0 ? spec.gain : -spec.gain;
  const float noise = token.role == Role::q ? 0.25F : 1;
  emit([=](int32_t c) { return c == 0 ? first_channel : normal_value(key, c) * noise; });
}

}  // namespace attndiff
