#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct DropoutBeforeSum {
  static constexpr Fault kFault{
      .name = "dropout-before-sum",
      .kind = "dropout",
      .summary = "dropped weights are left out of the softmax's sum",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = kDropoutProbe,
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Drop& drop) { drop.is_before_total = true; }
};

}  // namespace attndiff::faults
