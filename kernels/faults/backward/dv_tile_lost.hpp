#pragma once

#include "kernels/faults/faulty_kernel/gradient_step.hpp"

namespace attndiff::faults {

struct DvTileLost {
  static constexpr Fault kFault{
      .name = "dv-tile-lost",
      .kind = "gradients: tile lost",
      .summary = "one tile of 64 queries and 64 keys is left out of dv",
      .operators = "attention_backward",
      .parameter = kWhereInRow,
      .probe = prefill_probe(),
  };

  ATTNDIFF_HOST_DEVICE static void at(step::GradientPair& pair) {
    if (pair.gradient == Gradient::dv && pair.is_in_chosen_tile()) pair.count(0);
  }
};

}  // namespace attndiff::faults
