// ggml's q8_0 and q4_0: an fp16 step d, then 32 codes. Blocks may lie at any even address.
#pragma once

#include "numeric/formats.hpp"

namespace attndiff {

ATTNDIFF_HOST_DEVICE inline float block_step(const uint8_t* block) {
  return to_float(Fp16{static_cast<uint16_t>(block[0] | block[1] << 8)});
}

/// Channel `index` of a block. In q4_0, byte j holds channels j (low nibble) and j + 16.
ATTNDIFF_HOST_DEVICE inline float decode_block_value(Format format, const uint8_t* block,
                                                     int32_t index) {
  const int32_t code = format == Format::q8_0
                           ? static_cast<int32_t>(block[2 + index] ^ 0x80U) - 128
                           : (block[2 + index % 16] >> (index / 16 * 4) & 15) - 8;
  return block_step(block) * static_cast<float>(code);
}

/// The step that ggml's encoders choose for 32 values.
ATTNDIFF_HOST_DEVICE inline float ggml_step(Format format, const float* values) {
  float extreme = 0;
  for (int32_t i = 0; i < kBlockChannels; ++i) {
    if (__builtin_fabsf(values[i]) > __builtin_fabsf(extreme)) extreme = values[i];
  }
  return format == Format::q8_0 ? __builtin_fabsf(extreme) / 127 : extreme / -8;
}

/// Rounds as ggml does, with the step as it was before its own rounding to fp16. No sum is in
/// float, or a compiler could fuse the product into it, and the host and a device would round
/// differently.
ATTNDIFF_HOST_DEVICE inline void encode_block(Format format, const float* values, float step,
                                              uint8_t* block) {
  const uint16_t step_bits = from_float<Fp16>(step).bits;
  block[0] = static_cast<uint8_t>(step_bits);
  block[1] = static_cast<uint8_t>(step_bits >> 8);
  const float inverse = step != 0 ? 1 / step : 0;
  const auto steps = [&](int32_t i) { return static_cast<double>(values[i] * inverse); };
  if (format == Format::q8_0) {
    for (int32_t i = 0; i < kBlockChannels; ++i) {
      block[2 + i] =
          static_cast<uint8_t>(static_cast<int32_t>(steps(i) + (steps(i) < 0 ? -0.5 : 0.5)));
    }
    return;
  }
  const auto nibble = [&](int32_t i) {
    // ggml rounds steps + 8.5 to float, and a sum in double would be narrowed back to that. Fixed
    // point with 26 bits is exact wherever the rounding matters.
    const int32_t sum = static_cast<int32_t>(steps(i) * 0x1p26) + (17 << 25);
    const int32_t code = static_cast<int32_t>(static_cast<float>(sum)) >> 26;
    return code > 15 ? 15 : code;
  };
  for (int32_t i = 0; i < kBlockChannels / 2; ++i)
    block[2 + i] = static_cast<uint8_t>(nibble(i) | nibble(i + 16) << 4);
}

}  // namespace attndiff
