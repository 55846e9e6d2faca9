// Each key is a vector of hashed signs, and each query is a multiple of one visible key. The first
// 26 channels of a value spell its position in binary, as -1 and +1, lowest bit first.
#pragma once

#include "cases/inputs/input_spec.hpp"

namespace attndiff {

inline constexpr int32_t kNeedlePositionBits = 26;

/// The key that a query seeks. One query in four takes an edge of its range.
ATTNDIFF_HOST_DEVICE constexpr int64_t needle_target(const InputSpec& spec, const Token& query) {
  const KeyRange keys = visible_keys(spec.mask, query.lengths, query.position);
  const uint64_t bits = row_key(spec, query);
  if (keys.count() == 0 || bits % 8 == 0) return keys.first;
  if (bits % 8 == 1) return keys.end - 1;
  return keys.first + static_cast<int64_t>((bits >> 3) % static_cast<uint64_t>(keys.count()));
}

template <typename Emit>
ATTNDIFF_HOST_DEVICE void needle_row(const InputSpec& spec, const Token& token, Emit emit) {
  const bool is_query = token.role == Role::q;
  const Token source = is_query ? Token{Role::k, token.sequence, kv_head_of(spec, token),
                                        needle_target(spec, token), token.lengths}
                                : token;
  const uint64_t key = row_key(spec, source);
  const float gain = is_query ? spec.gain : 1;
  const int32_t spelled = token.role == Role::v ? kNeedlePositionBits : 0;
  const auto position = static_cast<int32_t>(token.position);
  emit([=](int32_t c) {
    const auto digit = static_cast<float>((position >> (c % 32) & 1) * 2 - 1);
    return c < spelled ? digit : gain * hashed_sign(key, c);
  });
}

}  // namespace attndiff
