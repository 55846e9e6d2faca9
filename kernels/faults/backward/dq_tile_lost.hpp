#pragma once

#include "kernels/faults/faulty_kernel/gradient_step.hpp"

namespace attndiff::faults {

struct DqTileLost {
  static constexpr Fault kFault{
      .name = "dq-tile-lost",
      .kind = "gradients: tile lost",
      .summary = "one tile of 64 queries and 64 keys is left out of dq",
      .operators = "attention_backward",
      .parameter = kWhereInRow,
      .probe = prefill_probe(),
  };

  ATTNDIFF_HOST_DEVICE static void at(step::GradientPair& pair) {
    if (pair.gradient == Gradient::dq && pair.is_in_chosen_tile()) pair.count(0);
  }
};

}  // namespace attndiff::faults
