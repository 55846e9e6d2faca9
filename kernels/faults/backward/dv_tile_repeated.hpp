#pragma once

#include "kernels/faults/faulty_kernel/gradient_step.hpp"

namespace attndiff::faults {

struct DvTileRepeated {
  static constexpr Fault kFault{
      .name = "dv-tile-repeated",
      .kind = "gradients: tile repeated",
      .summary = "one tile of 64 queries and 64 keys is added to dv twice",
      .operators = "attention_backward",
      .parameter = kWhereInRow,
      .probe = prefill_probe(),
  };

  ATTNDIFF_HOST_DEVICE static void at(step::GradientPair& pair) {
    if (pair.gradient == Gradient::dv && pair.is_in_chosen_tile()) pair.count(2);
  }
};

}  // namespace attndiff::faults
