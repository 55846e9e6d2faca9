#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct DropoutRateLow {
  static constexpr Fault kFault{
      .name = "dropout-rate-low",
      .kind = "dropout",
      .summary = "a quarter as many weights are dropped as were asked for",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = kDropoutProbe,
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Drop& drop) { drop.rule.threshold /= 4; }
};

}  // namespace attndiff::faults
