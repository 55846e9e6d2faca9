#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct DropoutHeadAdded {
  static constexpr Fault kFault{
      .name = "dropout-head-added",
      .kind = "dropout",
      .summary = "each head's random numbers start one key after those of the head before",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = kDropoutProbe,
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Drop& drop) {
    drop.key += drop.head;
    drop.head = 0;
  }
};

}  // namespace attndiff::faults
