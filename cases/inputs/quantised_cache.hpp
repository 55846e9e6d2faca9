// Q, K and V as quantised tensors hold them.
#pragma once

#include "cases/inputs/from_file.hpp"
#include "cases/inputs/steep.hpp"
#include "cases/inputs/telescope.hpp"
#include "numeric/byte_formats.hpp"
#include "numeric/fp4.hpp"
#include "numeric/ggml_blocks.hpp"

namespace attndiff {

/// No value of the tensor is larger. The few that a generator's structure rests on are under half
/// of it.
ATTNDIFF_HOST_DEVICE constexpr float input_bound(const InputSpec& spec, const Token& token) {
  // Stored values never saturate.
  if (spec.has_files()) return 2 * spec.files.of(token.role).largest + 0x1p-16F;
  if (token.role == Role::q) {
    if (is_telescope(spec.generator)) return 5 * spec.gain;
    return spec.generator == Generator::peaked ? 14 : 3.5F;
  }
  const bool is_key = token.role == Role::k;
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
    case Generator::vast:
      return 3.5F * (spec.scale_kind == ScaleKind::tensor ? spec.gain : wide_gain(spec, token));
    default:
      return 3.5F;
  }
}

ATTNDIFF_HOST_DEVICE constexpr ScaleKind scale_kind_of(const InputSpec& spec, Role role) {
  return role == Role::q ? ScaleKind::tensor : spec.scale_kind;
}

/// K and V, and neighbouring heads and blocks, take turns at three sizes, so that reading the wrong
/// scale shows. Under the two smaller, the largest values saturate. A scale has a full mantissa,
/// except that a telescope's values must stay exact.
ATTNDIFF_HOST_DEVICE inline float cache_scale(const InputSpec& spec, Token token, int32_t block) {
  // A key that holds its value has that one's scale.
  if (spec.key_only_channels > 0 && token.role == Role::k) token.role = Role::v;
  if (spec.files.keeps_codes(token.role)) {
    const FileTensor scales = spec.files.scales_of(token.role);
    return stored_scale(scales, stored_row_start(spec, scales, token), block);
  }
  const ScaleKind kind = scale_kind_of(spec, token.role);
  const int64_t head = kind == ScaleKind::tensor ? 0 : token.head;
  uint64_t bits = hash_of(spec.side_seed, Stream::scales, token.role, head);
  uint64_t turn = head + (token.role == Role::v ? 1 : 0);
  if (kind == ScaleKind::block || kind == ScaleKind::token) {
    if (kind == ScaleKind::token) block = 0;
    bits = hash_of(row_key(spec, token), Stream::scales);
    turn += block + bits % 3;
    bits = hash_at(bits, block);
  }
  const Format format = format_of(spec, token.role);
  // NVFP4's one scale brings those of its blocks into the range of e4m3.
  const float least =
      input_bound(spec, token) /
      (format == Format::nvfp4 ? kLargestFp4 * largest_of(Format::e4m3) : largest_of(format));
  if (has_exact_telescope(spec)) {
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

/// An output's one scale. No true value comes near its largest code.
inline float output_scale(const InputSpec& spec, Format format) {
  return 2 * input_bound(spec, {Role::v, 0, 0, 0, {}}) / largest_of(format) *
         hashed_mantissa(hash_of(spec.side_seed, Stream::scales));
}

/// Room for what encode_channels() stores.
inline constexpr int64_t kMostBlockBytes = bytes_of(Format::q8_0);
/// The codes of 32 channels of fp4, which their one or two block scales follow there.
inline constexpr int32_t kFp4CodeBytes = kBlockChannels / 2;

ATTNDIFF_HOST_DEVICE inline void encode_fp4_blocks(Format format, const float* values, float scale,
                                                   uint8_t* stored) {
  const int32_t width = fp4_block_channels(format);
  for (int32_t first = 0; first < kBlockChannels; first += width) {
    float largest = 0;
    for (int32_t i = first; i < first + width; ++i)
      largest = __builtin_fmaxf(largest, __builtin_fabsf(values[i]));
    const uint8_t code = encode_fp4_scale(format, largest / scale);
    stored[kFp4CodeBytes + first / width] = code;
    const float step = scale * decode_fp4_scale(format, code);
    for (int32_t i = first; i < first + width; i += 2) {
      stored[i / 2] = step == 0 ? 0
                                : static_cast<uint8_t>(encode_fp4(values[i] / step) |
                                                       encode_fp4(values[i + 1] / step) << 4);
    }
  }
}

/// Stores `count` channels, at most 32, in blocks or as bytes. Returns their fp32 scale.
ATTNDIFF_HOST_DEVICE inline float encode_channels(const InputSpec& spec, const Token& token,
                                                  int32_t block, const float* values, int32_t count,
                                                  uint8_t* stored) {
  const Format format = format_of(spec, token.role);
  if (is_ggml_block(format)) {
    // ggml's own choice of step would not keep a telescope's values exact.
    const float exact_step = token.role == Role::k ? 1 : kTelescopeStep;
    encode_block(format, values,
                 is_telescope(spec.generator) ? exact_step : ggml_step(format, values), stored);
    return 1;
  }
  const float scale = format == Format::mxfp4 ? 1 : cache_scale(spec, token, block);
  if (is_fp4(format)) {
    encode_fp4_blocks(format, values, scale, stored);
    return scale;
  }
  for (int32_t i = 0; i < count; ++i)
    stored[i] = encode_byte(format, within_int8(spec, scale, values[i]) / scale);
  return scale;
}

/// Channel `index` of what encode_channels() stored, before its fp32 scale.
ATTNDIFF_HOST_DEVICE inline float decode_channel(Format format, const uint8_t* stored,
                                                 int32_t index) {
  if (is_fp4(format)) {
    return decode_fp4(stored, index) *
           decode_fp4_scale(format, stored[kFp4CodeBytes + index / fp4_block_channels(format)]);
  }
  return is_ggml_block(format) ? decode_block_value(format, stored, index)
                               : decode_byte(format, stored[index]);
}

}  // namespace attndiff
