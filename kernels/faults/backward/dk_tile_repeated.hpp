#pragma once

#include "kernels/faults/faulty_kernel/gradient_step.hpp"

namespace attndiff::faults {

struct DkTileRepeated {
  static constexpr Fault kFault{
      .name = "dk-tile-repeated",
      .kind = "gradients: tile repeated",
      .summary = "one tile of 64 queries and 64 keys is added to dk twice",
      .operators = "attention_backward",
      .parameter = kWhereInRow,
      .probe = prefill_probe(),
  };

  ATTNDIFF_HOST_DEVICE static void at(step::GradientPair& pair) {
    if (pair.gradient == Gradient::dk && pair.is_in_chosen_tile()) pair.count(2);
  }
};

}  // namespace attndiff::faults
