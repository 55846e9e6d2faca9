// MXFP4 and NVFP4: e2m1 codes, two in a byte, and a one-byte scale for each block of them.
#pragma once

#include "numeric/byte_formats.hpp"

namespace attndiff {

/// The channels under one block scale.
ATTNDIFF_HOST_DEVICE constexpr int32_t fp4_block_channels(Format format) {
  return format == Format::mxfp4 ? 32 : 16;
}

inline constexpr float kLargestFp4 = 6;

/// Channel `index` of a row of codes, before any scale: 0, 0.5, 1, 1.5, 2, 3, 4 or 6, with a sign.
ATTNDIFF_HOST_DEVICE inline float decode_fp4(const uint8_t* codes, int32_t index) {
  const uint32_t code = codes[index / 2] >> (index % 2 * 4) & 15;
  const uint32_t exponent = code >> 1 & 3;
  const uint32_t halves = exponent == 0 ? code & 1 : (2 + (code & 1)) << (exponent - 1);
  return static_cast<float>(halves) * ((code & 8) != 0 ? -0.5F : 0.5F);
}

/// Rounds to nearest, ties to even, and saturates.
ATTNDIFF_HOST_DEVICE inline uint8_t encode_fp4(float value) {
  const float size = __builtin_fabsf(value);
  const int code = int{size > 0.25F} + int{size >= 0.75F} + int{size > 1.25F} + int{size >= 1.75F} +
                   int{size > 2.5F} + int{size >= 3.5F} + int{size > 5};
  return static_cast<uint8_t>(code | (value < 0 ? 8 : 0));
}

/// An e8m0 or an e4m3.
ATTNDIFF_HOST_DEVICE inline float decode_fp4_scale(Format format, uint8_t code) {
  if (format == Format::nvfp4) return decode_byte(Format::e4m3, code);
  return code == 0 ? 0x1p-127F : float_of(uint32_t{code} << 23);
}

/// The scale of a block whose largest magnitude is that. MXFP4 takes its power of two, less two.
ATTNDIFF_HOST_DEVICE inline uint8_t encode_fp4_scale(Format format, float largest) {
  if (format == Format::nvfp4) return encode_byte(Format::e4m3, largest / kLargestFp4);
  const uint32_t exponent = bits_of(largest) >> 23;
  return static_cast<uint8_t>(exponent > 3 ? exponent - 2 : 1);
}

}  // namespace attndiff
