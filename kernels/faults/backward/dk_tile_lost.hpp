#pragma once

#include "kernels/faults/faulty_kernel/gradient_step.hpp"

namespace attndiff::faults {

struct DkTileLost {
  static constexpr Fault kFault{
      .name = "dk-tile-lost",
      .kind = "gradients: tile lost",
      .summary = "one tile of 64 queries and 64 keys is left out of dk",
      .operators = "attention_backward",
      .parameter = kWhereInRow,
      .probe = prefill_probe(),
  };

  ATTNDIFF_HOST_DEVICE static void at(step::GradientPair& pair) {
    if (pair.gradient == Gradient::dk && pair.is_in_chosen_tile()) pair.count(0);
  }
};

}  // namespace attndiff::faults
