#pragma once

#include <cstdint>

#include "cases/visible_keys.hpp"
#include "numeric/hash.hpp"

namespace attndiff {

enum class Generator { normal, peaked, offset, outlier, ramp, needle, telescope, telescope_low };
enum class Role { q, k, v };

/// Independent hash streams under one seed. The numbers are part of every input's bits.
enum class Stream {
  values = 1,
  lengths = 2,
  pages = 3,
  signs = 4,
  classes = 5,
  seeks = 6,
  steps = 7
};

ATTNDIFF_HOST_DEVICE constexpr bool is_telescope(Generator generator) {
  return generator == Generator::telescope || generator == Generator::telescope_low;
}

/// All that the values of Q, K and V depend on, besides their position.
struct InputSpec {
  Generator generator;
  uint64_t seed;
  int32_t head_dim;
  int32_t group;  // query heads on one KV head
  Mask mask;
  float gain;  // a power of two that sizes a structured query to the scale
  bool seek_other_class;
};

/// The logical position of one row of Q, K or V.
struct Token {
  Role role;
  int64_t sequence;
  int64_t head;  // a query head for Q, otherwise a KV head
  int64_t position;
  SequenceLengths lengths;  // only a needle's query depends on them
};

ATTNDIFF_HOST_DEVICE constexpr int64_t kv_head_of(const InputSpec& spec, const Token& token) {
  return token.role == Role::q ? token.head / spec.group : token.head;
}

ATTNDIFF_HOST_DEVICE constexpr uint64_t row_key(const InputSpec& spec, const Token& token) {
  return hash_of(spec.seed, Stream::values, token.role, token.sequence, token.head, token.position);
}

ATTNDIFF_HOST_DEVICE constexpr float hashed_sign(uint64_t key, int32_t channel) {
  return static_cast<float>(static_cast<int32_t>(hash_channel(key, channel) >> 31) * 2 - 1);
}

}  // namespace attndiff
