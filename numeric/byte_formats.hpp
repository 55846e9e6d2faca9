// int8, and fp8 e4m3 and e5m2 in their OCP and FNUZ encodings.
#pragma once

#include "numeric/formats.hpp"

namespace attndiff {

struct Fp8Traits {
  uint32_t mantissa_bits;
  uint32_t bias;
  uint32_t largest_code;  // of a finite value
  bool fnuz;              // 0x80 is the only NaN, and there is no -0 and no infinity
};

ATTNDIFF_HOST_DEVICE constexpr Fp8Traits fp8_traits(Format format) {
  if (format == Format::e4m3) return {3, 7, 0x7E, false};
  if (format == Format::e5m2) return {2, 15, 0x7B, false};
  return format == Format::e4m3_fnuz ? Fp8Traits{3, 8, 0x7F, true} : Fp8Traits{2, 16, 0x7F, true};
}

ATTNDIFF_HOST_DEVICE inline float decode_byte(Format format, uint8_t code) {
  if (format == Format::int8) return static_cast<float>(static_cast<int8_t>(code));
  const Fp8Traits traits = fp8_traits(format);
  const uint32_t sign = (code & 0x80U) << 24;
  const uint32_t magnitude = code & 0x7FU;
  if (format == Format::e5m2 && magnitude == 0x7C) return float_of(sign | 0x7F800000U);
  if (magnitude > traits.largest_code || (traits.fnuz && code == 0x80))
    return float_of(0x7FC00000U);
  const float least = float_of((128 - traits.bias - traits.mantissa_bits) << 23);
  const uint32_t subnormal = bits_of(static_cast<float>(static_cast<int32_t>(magnitude)) * least);
  const uint32_t normal = (magnitude << (23 - traits.mantissa_bits)) + ((127 - traits.bias) << 23);
  return float_of(sign | (magnitude >> traits.mantissa_bits == 0 ? subnormal : normal));
}

/// Rounds to nearest, ties to even, and saturates. NaN stays NaN, or is 0 in int8.
ATTNDIFF_HOST_DEVICE inline uint8_t encode_byte(Format format, float value) {
  const bool negative = bits_of(value) >> 31 != 0;
  const uint32_t magnitude = bits_of(value) & 0x7FFFFFFFU;
  const bool is_nan = magnitude > 0x7F800000U;
  if (format == Format::int8) {
    const uint32_t most = negative ? 128 : 127;
    const uint32_t steps = magnitude >= bits_of(128.0F) ? most : count_steps(magnitude, 0);
    const uint32_t clamped = steps > most ? most : steps;
    return static_cast<uint8_t>(is_nan ? 0 : negative ? 256 - clamped : clamped);
  }
  const Fp8Traits traits = fp8_traits(format);
  if (is_nan) return traits.fnuz ? 0x80 : 0x7F;
  uint32_t code =
      magnitude >> 23 > 127 - traits.bias
          ? shift_right_rounding(magnitude - ((127 - traits.bias) << 23), 23 - traits.mantissa_bits)
          : count_steps(magnitude, traits.bias + traits.mantissa_bits - 1);
  code = code > traits.largest_code ? traits.largest_code : code;
  return static_cast<uint8_t>(negative && (!traits.fnuz || code != 0) ? code | 0x80 : code);
}

/// The largest finite value.
ATTNDIFF_HOST_DEVICE inline float largest_of(Format format) {
  return decode_byte(
      format, static_cast<uint8_t>(format == Format::int8 ? 127 : fp8_traits(format).largest_code));
}

}  // namespace attndiff
