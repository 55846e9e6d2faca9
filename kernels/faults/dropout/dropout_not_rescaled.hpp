#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct DropoutNotRescaled {
  static constexpr Fault kFault{
      .name = "dropout-not-rescaled",
      .kind = "dropout",
      .summary = "kept weights are not divided by 1 - dropout",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = kDropoutProbe,
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Drop& drop) { drop.rule.gain = 1; }
};

}  // namespace attndiff::faults
