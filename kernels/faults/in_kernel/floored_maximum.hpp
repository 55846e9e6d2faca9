#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct FlooredMaximum {
  static constexpr Fault kFault{
      .name = "floored-maximum",
      .kind = "floored maximum",
      .summary = "the running maximum starts at 0",
      .operators = "attention",
      .in_faulty_kernel = true,
      .parameter = {"floor", "where it starts", 0, {-kAnyCount, 0}},
      .probe = {.inputs = "telescope-low"},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::SplitStart& start) {
    start.maximum = static_cast<float>(start.row.parameter);
  }
};

}  // namespace attndiff::faults
