// K and V as a quantised cache holds them.
#pragma once

#include "cases/inputs/steep.hpp"
#include "cases/inputs/telescope.hpp"
#include "numeric/byte_formats.hpp"
#include "numeric/ggml_blocks.hpp"

namespace attndiff {

/// No value of K or V is larger. The few that a generator's structure rests on are under half of
/// it.
ATTNDIFF_HOST_DEVICE constexpr float input_bound(const InputSpec& spec, const Token& token) {
  const bool is_key = token.role == Role::k;
  // Stored values never saturate.
  if (spec.has_files()) return 2 * spec.files.of(token.role).largest + 0x1p-16F;
  switch (spec.generator) {
    case Generator::telescope:
    case Generator::telescope_low:
      return is_key ? 1 : 7 * kTelescopeStep;
    case Generator::outlier:
      return is_key ? 28 : 56;
    case Generator::ramp:
    case Generator::steep:
      return is_key ? 2 * kSteepKey : 3.5F;
    case Generator::offset:
      return is_key ? 3.5F : 7;
    case Generator::long_tail:
      return is_key ? 7 : 12;
    case Generator::wide:
      return 3.5F * (spec.scale_kind == ScaleKind::tensor ? spec.gain : wide_gain(spec, token));
    default:
      return 3.5F;
  }
}

/// K and V, and neighbouring heads and blocks, take turns at three sizes, so that reading the wrong
/// scale shows. Under the two smaller, the largest values saturate. A scale has a full mantissa,
/// except that a telescope's values must stay exact.
ATTNDIFF_HOST_DEVICE inline float cache_scale(const InputSpec& spec, const Token& token,
                                              int32_t block) {
  const int64_t head = spec.scale_kind == ScaleKind::tensor ? 0 : token.head;
  uint64_t bits = hash_of(spec.side_seed, Stream::scales, token.role, head);
  uint64_t turn = head + (token.role == Role::v ? 1 : 0);
  if (spec.scale_kind == ScaleKind::block) {
    bits = hash_of(row_key(spec, token), Stream::scales);
    turn += block + bits % 3;
    bits = hash_at(bits, block);
  }
  const float least = input_bound(spec, token) / largest_of(spec.kv_format);
  if (is_telescope(spec.generator)) {
    float scale = 0x1p-16F;
    while (scale < least) scale *= 2;
    return scale * static_cast<float>(1 << (turn + spec.side_seed % 3) % 3);
  }
  const float size = turn % 3 == 0 ? 0.5F : turn % 3 == 1 ? 0.67F : 1.3F;
  return least * size * hashed_mantissa(bits >> 2);
}

/// Honest appends to int8 saturate at -127 or at -128, so none is given a value that tells them
/// apart.
ATTNDIFF_HOST_DEVICE inline float within_int8(const InputSpec& spec, float scale, float value) {
  const float least = -127 * scale;
  return spec.is_appended && spec.kv_format == Format::int8 && value < least ? least : value;
}

/// What an operator is given to append, where the cache is to hold `value` in 8 bits. It lies half
/// way from there to the code, so that no honest order of roundings can tip it into another code
/// by more than those roundings themselves err. A value that saturates stays out of range.
ATTNDIFF_HOST_DEVICE inline float clear_of_ties(const InputSpec& spec, float scale, float value) {
  const Format format = spec.kv_format;
  value = within_int8(spec, scale, value);
  const float code = decode_byte(format, encode_byte(format, value / scale));
  return static_cast<float>((double{code} * scale + value) / 2);
}

/// Stores `count` channels, at most 32, as one ggml block or as bytes. Returns the bytes' scale.
ATTNDIFF_HOST_DEVICE inline float encode_channels(const InputSpec& spec, const Token& token,
                                                  int32_t block, const float* values, int32_t count,
                                                  uint8_t* stored) {
  if (is_ggml_block(spec.kv_format)) {
    // ggml's own choice of step would not keep a telescope's values exact.
    const float exact_step = token.role == Role::k ? 1 : kTelescopeStep;
    encode_block(spec.kv_format, values,
                 is_telescope(spec.generator) ? exact_step : ggml_step(spec.kv_format, values),
                 stored);
    return 1;
  }
  const float scale = cache_scale(spec, token, block);
  for (int32_t i = 0; i < count; ++i)
    stored[i] = encode_byte(spec.kv_format, within_int8(spec, scale, values[i]) / scale);
  return scale;
}

/// Channel `index` of what encode_channels() stored, before its scale.
ATTNDIFF_HOST_DEVICE inline float decode_channel(Format format, const uint8_t* stored,
                                                 int32_t index) {
  return is_ggml_block(format) ? decode_block_value(format, stored, index)
                               : decode_byte(format, stored[index]);
}

}  // namespace attndiff
