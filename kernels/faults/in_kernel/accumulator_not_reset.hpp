#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct AccumulatorNotReset {
  static constexpr Fault kFault{
      .name = "accumulator-not-reset",
      .kind = "state not reset",
      .summary = "the sum of values starts from what the workspace held",
      .operators = "attention",
      .in_faulty_kernel = true,
  };

  ATTNDIFF_HOST_DEVICE static void at(step::SplitStart& start) {
    for (int c = 0; c < start.row.args.v_head_dim; ++c) start.sums[c] = start.left_in_workspace[c];
  }
};

}  // namespace attndiff::faults
