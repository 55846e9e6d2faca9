#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct DropoutHeadsAlike {
  static constexpr Fault kFault{
      .name = "dropout-heads-alike",
      .kind = "dropout",
      .summary = "every head has the dropout mask of the first",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = kDropoutProbe,
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Drop& drop) { drop.head = 0; }
};

}  // namespace attndiff::faults
