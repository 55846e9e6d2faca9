#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct DropoutSequencesAlike {
  static constexpr Fault kFault{
      .name = "dropout-sequences-alike",
      .kind = "dropout",
      .summary = "every sequence has the dropout mask of the first",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = kDropoutProbe,
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Drop& drop) { drop.sequence = 0; }
};

}  // namespace attndiff::faults
