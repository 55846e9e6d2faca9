#pragma once

#include "kernels/faults/faulty_kernel/gradient_step.hpp"

namespace attndiff::faults {

struct DkScaleOmitted {
  static constexpr Fault kFault{
      .name = "dk-scale-omitted",
      .kind = "gradients: factor left out",
      .summary = "dk is not multiplied by the scale",
      .operators = "attention_backward",
      .probe = prefill_probe(),
  };

  ATTNDIFF_HOST_DEVICE static void at(step::GradientPair& pair) {
    if (pair.gradient == Gradient::dk) pair.terms.d_dot /= pair.args.forward.scale;
  }
};

}  // namespace attndiff::faults
