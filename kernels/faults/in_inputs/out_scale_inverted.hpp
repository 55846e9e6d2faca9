#pragma once

#include "kernels/faults/edits/values.hpp"

namespace attndiff::faults {

struct OutScaleInverted {
  static constexpr Fault kFault{
      .name = "out-scale-inverted",
      .kind = "engines' forms",
      .summary = "an fp8 output is multiplied by its scale, and not divided",
      .operators = "attention",
      .encoding = "out_scale",
      .probe = {.axes = "out_dtype=fp8-e4m3"},
  };

  static void inflict(Strike& strike) {
    misread_values(strike, "out_scale", OutScaleInverted{});
    strike.run();
  }

  __device__ float operator()(const Values& from, int64_t index) const {
    return 1 / from.at(index);
  }
};

}  // namespace attndiff::faults
