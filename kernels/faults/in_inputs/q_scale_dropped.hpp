#pragma once

#include "kernels/faults/edits/values.hpp"

namespace attndiff::faults {

struct QScaleDropped {
  static constexpr Fault kFault{
      .name = "q-scale-dropped",
      .kind = "engines' forms",
      .summary = "the scale of an fp8 Q is taken as 1",
      .operators = "attention",
      .encoding = "q_scale",
      .probe = {.axes = "q_dtype=fp8-e4m3"},
  };

  static void inflict(Strike& strike) {
    misread_values(strike, "q_scale", QScaleDropped{});
    strike.run();
  }

  __device__ float operator()(const Values& /*from*/, int64_t /*index*/) const { return 1; }
};

}  // namespace attndiff::faults
