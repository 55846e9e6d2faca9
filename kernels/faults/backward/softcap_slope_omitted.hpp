#pragma once

#include "kernels/faults/faulty_kernel/gradient_step.hpp"

namespace attndiff::faults {

struct SoftcapSlopeOmitted {
  static constexpr Fault kFault{
      .name = "softcap-slope-omitted",
      .kind = "gradients: factor left out",
      .summary = "the derivative of the softcap is left out of dq and dk",
      .operators = "attention_backward",
      .probe = prefill_probe("heads=1 q_len=$prefill softcap=5"),
  };

  ATTNDIFF_HOST_DEVICE static void at(step::GradientPair& pair) {
    pair.terms.d_dot = pair.terms.d_score * pair.args.forward.scale;
  }
};

}  // namespace attndiff::faults
