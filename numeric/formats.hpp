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
  boolean = ATTNDIFF_BOOL,
  int8 = ATTNDIFF_INT8,
  e4m3 = ATTNDIFF_FP8_E4M3,
  e5m2 = ATTNDIFF_FP8_E5M2,
  e4m3_fnuz = ATTNDIFF_FP8_E4M3_FNUZ,
  e5m2_fnuz = ATTNDIFF_FP8_E5M2_FNUZ,
  q8_0 = ATTNDIFF_Q8_0,
  q4_0 = ATTNDIFF_Q4_0,
  bytes = ATTNDIFF_BYTES,
  mxfp4 = ATTNDIFF_MXFP4,
  nvfp4 = ATTNDIFF_NVFP4,
};

struct Fp16 {
  uint16_t bits;
};

struct Bf16 {
  uint16_t bits;
};

/// Channels in a ggml block, and under one entry of a per-block scale.
inline constexpr int32_t kBlockChannels = 32;

/// int8 and the fp8 formats, whose scales are tensors of their own.
ATTNDIFF_HOST_DEVICE constexpr bool is_scaled_byte(Format format) {
  return format >= Format::int8 && format <= Format::e5m2_fnuz;
}

ATTNDIFF_HOST_DEVICE constexpr bool is_ggml_block(Format format) {
  return format == Format::q8_0 || format == Format::q4_0;
}

ATTNDIFF_HOST_DEVICE constexpr bool is_fp4(Format format) {
  return format == Format::mxfp4 || format == Format::nvfp4;
}

/// Its channels come in blocks, each with a step of its own.
ATTNDIFF_HOST_DEVICE constexpr bool is_in_blocks(Format format) {
  return is_ggml_block(format) || is_fp4(format);
}

constexpr bool can_hold_nan(Format format) {
  return format != Format::int8 && !is_in_blocks(format);
}

ATTNDIFF_HOST_DEVICE constexpr bool is_quantised(Format format) {
  return is_scaled_byte(format) || is_in_blocks(format);
}

/// Of one element, which for ggml's formats is a block, and for fp4 two channels.
ATTNDIFF_HOST_DEVICE constexpr int64_t bytes_of(Format format) {
  if (format == Format::fp32 || format == Format::int32) return 4;
  if (format == Format::fp16 || format == Format::bf16) return 2;
  if (format == Format::q8_0) return 2 + kBlockChannels;
  return format == Format::q4_0 ? 2 + kBlockChannels / 2 : 1;
}

ATTNDIFF_HOST_DEVICE constexpr int64_t elements_in_row(Format format, int64_t channels) {
  if (is_fp4(format)) return channels / 2;
  return is_ggml_block(format) ? channels / kBlockChannels : channels;
}

/// The largest relative error of rounding to nearest in the normal range.
constexpr double unit_roundoff(Format format) {
  if (format == Format::e4m3 || format == Format::e4m3_fnuz) return 0x1p-4;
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

/// How many steps of 2^-`step_bits` are nearest to a positive float, given as its bits. The float
/// must be under 2^22 steps.
ATTNDIFF_HOST_DEVICE constexpr uint32_t count_steps(uint32_t magnitude, uint32_t step_bits) {
  // A shift of 25 leaves nothing of the mantissa.
  const uint32_t shift = 150 - step_bits - (magnitude >> 23);
  return shift_right_rounding((magnitude & 0x7FFFFFU) | 0x800000U, shift - 1 > 24 ? 25 : shift);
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
  uint32_t result = exponent > 112 ? normal : count_steps(magnitude, 24);
  result = result > 0x7C00 ? 0x7C00 : result;
  return {static_cast<uint16_t>(magnitude > 0x7F800000U ? 0x7E00 : sign | result)};
}

ATTNDIFF_HOST_DEVICE inline float rounded_to(Format dtype, float value) {
  if (dtype == Format::fp16) return to_float(from_float<Fp16>(value));
  return dtype == Format::bf16 ? to_float(from_float<Bf16>(value)) : value;
}

/// Calls `body` with a value of the element type that a floating-point `format` names.
template <typename Body>
decltype(auto) with_element_type(Format format, Body&& body) {
  if (format == Format::fp16) return body(Fp16{});
  if (format == Format::bf16) return body(Bf16{});
  return body(float{});
}

}  // namespace attndiff
