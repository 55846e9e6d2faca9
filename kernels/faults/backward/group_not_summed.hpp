#pragma once

#include "kernels/faults/faulty_kernel/gradient_step.hpp"

namespace attndiff::faults {

struct GroupNotSummed {
  static constexpr Fault kFault{
      .name = "group-not-summed",
      .kind = "gradients: sum left out",
      .summary = "dk and dv are those of the last head of each group",
      .operators = "attention_backward",
      .probe = prefill_probe("q_len=$prefill"),
  };

  ATTNDIFF_HOST_DEVICE static void at(step::GradientPair& pair) {
    if (pair.gradient != Gradient::dq && (pair.head + 1) % pair.tile.group != 0) pair.count(0);
  }
};

}  // namespace attndiff::faults
