#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct BackwardDropoutIgnored {
  static constexpr Fault kFault{
      .name = "backward-dropout-ignored",
      .kind = "dropout",
      .summary = "the backward pass drops no weight",
      .operators = "attention_backward",
      .probe = kDropoutProbe,
  };

  static void inflict(Strike& strike) {
    strike.call.remove("dropout");
    strike.run();
  }
};

}  // namespace attndiff::faults
