// fp32, fp16 and bf16, converted with integer operations so that every compiler and device gives
// the same bits.
#pragma once

#include <cstdint>
#include <cstring>

#include "attndiff/plugin.h"
#include "numeric/host_device.hpp"

namespace attndiff {

enum class Format : int32_t {
  fp32 = ATTNDIFF_FP32,
  fp16 = ATTNDIFF_FP16,
  bf16 = ATTNDIFF_BF16,
  int32 = ATTNDIFF_INT32,
};

struct Fp16 {
  uint16_t bits;
};

struct Bf16 {
  uint16_t bits;
};

ATTNDIFF_HOST_DEVICE constexpr int64_t bytes_of(Format format) {
  return format == Format::fp16 || format == Format::bf16 ? 2 : 4;
}

/// The largest relative error of rounding to nearest in the normal range.
constexpr double unit_roundoff(Format format) {
  if (format == Format::fp16) return 0x1p-11;
  return format == Format::bf16 ? 0x1p-8 : 0x1p-24;
}

ATTNDIFF_HOST_DEVICE inline uint32_t bits_of(float value) {
  uint32_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
}

ATTNDIFF_HOST_DEVICE inline float float_of(uint32_t bits) {
  float value = 0;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

/// Drops the low `count` bits, rounding to nearest with ties to even.
ATTNDIFF_HOST_DEVICE constexpr uint32_t shift_right_rounding(uint32_t value, uint32_t count) {
  return (value + ((1U << (count - 1)) - 1) + ((value >> count) & 1)) >> count;
}

ATTNDIFF_HOST_DEVICE inline float to_float(float value) {
  return value;
}

ATTNDIFF_HOST_DEVICE inline float to_float(Bf16 value) {
  return float_of(static_cast<uint32_t>(value.bits) << 16);
}

ATTNDIFF_HOST_DEVICE inline float to_float(Fp16 value) {
  const uint32_t sign = (value.bits & 0x8000U) << 16;
  const uint32_t magnitude = value.bits & 0x7FFFU;
  const uint32_t rebias = (magnitude >= 0x7C00 ? 255U - 31 : 127U - 15) << 23;
  const uint32_t subnormal =
      bits_of(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
  return float_of(sign | (magnitude < 0x0400 ? subnormal : (magnitude << 13) + rebias));
}

/// Rounds to nearest, ties to even. Overflow gives infinity and NaN stays NaN.
template <typename T>
ATTNDIFF_HOST_DEVICE T from_float(float value);

template <>
ATTNDIFF_HOST_DEVICE inline float from_float<float>(float value) {
  return value;
}

template <>
ATTNDIFF_HOST_DEVICE inline Bf16 from_float<Bf16>(float value) {
  const uint32_t bits = bits_of(value);
  const bool is_nan = (bits & 0x7FFFFFFFU) > 0x7F800000U;
  return {static_cast<uint16_t>(is_nan ? 0x7FC0 : shift_right_rounding(bits, 16))};
}

template <>
ATTNDIFF_HOST_DEVICE inline Fp16 from_float<Fp16>(float value) {
  const uint32_t sign = (bits_of(value) >> 16) & 0x8000U;
  const uint32_t magnitude = bits_of(value) & 0x7FFFFFFFU;
  const uint32_t exponent = magnitude >> 23;
  const uint32_t normal = shift_right_rounding(magnitude - ((127U - 15) << 23), 13);
  // Below 2^-14 the result counts steps of 2^-24. A shift of 25 leaves nothing of the mantissa.
  const uint32_t shift = exponent < 101 || exponent > 112 ? 25 : 126 - exponent;
  const uint32_t subnormal = shift_right_rounding((magnitude & 0x7FFFFFU) | 0x800000U, shift);
  uint32_t result = exponent > 112 ? normal : subnormal;
  result = result > 0x7C00 ? 0x7C00 : result;
  return {static_cast<uint16_t>(magnitude > 0x7F800000U ? 0x7E00 : sign | result)};
}

/// Calls `body` with a value of the element type that a floating-point `format` names.
template <typename Body>
decltype(auto) with_element_type(Format format, Body&& body) {
  if (format == Format::fp16) return body(Fp16{});
  if (format == Format::bf16) return body(Bf16{});
  return body(float{});
}

}  // namespace attndiff
