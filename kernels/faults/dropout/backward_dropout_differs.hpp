#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct BackwardDropoutDiffers {
  static constexpr Fault kFault{
      .name = "backward-dropout-differs",
      .kind = "dropout",
      .summary = "the backward pass draws another dropout mask than the forward pass",
      .operators = "attention_backward",
      .probe = kDropoutProbe,
  };

  static void inflict(Strike& strike) {
    if (strike.call.real("dropout") > 0)
      strike.call.set_integer("dropout_seed", strike.call.integer("dropout_seed") + 1);
    strike.run();
  }
};

}  // namespace attndiff::faults
