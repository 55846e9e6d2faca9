#pragma once

#include "kernels/faults/edits/values.hpp"

namespace attndiff::faults {

struct ScaleExponentOnly {
  static constexpr Fault kFault{
      .name = "scale-exponent-only",
      .kind = "descale dropped",
      .summary = "the scales of an 8-bit cache keep only their exponents",
      .operators = "attention cached_attention",
      .probe = {.axes = "kv_dtype=fp8-e4m3"},
  };

  static void inflict(Strike& strike) {
    for (const char* name : {"k_scale", "v_scale"})
      misread_values(strike, name, ScaleExponentOnly{});
    strike.run();
  }

  __device__ float operator()(const Values& from, int64_t index) const {
    return float_of(bits_of(from.at(index)) & 0xFF800000U);
  }
};

}  // namespace attndiff::faults
