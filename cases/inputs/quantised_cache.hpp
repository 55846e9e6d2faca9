// K and V as a quantised cache holds them. Scales of the 8-bit formats are powers of two, so a
// kernel may apply them at any point, in any dtype, and stay exact.
#pragma once

#include "cases/inputs/telescope.hpp"
#include "numeric/byte_formats.hpp"
#include "numeric/ggml_blocks.hpp"

namespace attndiff {

/// No value of K or V is larger.
ATTNDIFF_HOST_DEVICE constexpr float input_bound(Generator generator, Role role) {
  const bool is_key = role == Role::k;
  if (is_telescope(generator)) return is_key ? 1 : 7 * kTelescopeStep;
  if (generator == Generator::outlier) return is_key ? 28 : 56;
  if (generator == Generator::ramp && is_key) return 28;
  return generator == Generator::offset && !is_key ? 7 : 3.5F;
}

/// The least scale that holds every value, times 1, 2 or 4. That factor differs between K and V
/// and between neighbouring heads and blocks, so that reading the wrong scale shows.
ATTNDIFF_HOST_DEVICE inline float cache_scale(const InputSpec& spec, const Token& token,
                                              int32_t block) {
  float scale = 0x1p-16F;
  const float bound = spec.has_files() ? spec.files.of(token.role).largest
                                       : input_bound(spec.generator, token.role);
  while (scale * largest_of(spec.kv_format) < bound) scale *= 2;
  uint64_t turn = token.role == Role::v ? 1 : 0;
  if (spec.scale_kind != ScaleKind::tensor) turn += token.head;
  if (spec.scale_kind == ScaleKind::block)
    turn += block + hash_of(row_key(spec, token), Stream::scales) % 3;
  return scale * static_cast<float>(1 << turn % 3);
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
  const float inverse = 1 / scale;
  for (int32_t i = 0; i < count; ++i) stored[i] = encode_byte(spec.kv_format, values[i] * inverse);
  return scale;
}

/// Channel `index` of what encode_channels() stored, before its scale.
ATTNDIFF_HOST_DEVICE inline float decode_channel(Format format, const uint8_t* stored,
                                                 int32_t index) {
  return is_ggml_block(format) ? decode_block_value(format, stored, index)
                               : decode_byte(format, stored[index]);
}

}  // namespace attndiff
