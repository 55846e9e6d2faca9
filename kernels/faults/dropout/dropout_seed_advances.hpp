#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct DropoutSeedAdvances {
  static constexpr Fault kFault{
      .name = "dropout-seed-advances",
      .kind = "dropout",
      .summary = "each call draws a new dropout mask, whatever its seed",
      .operators = "attention",
      .probe = kDropoutProbe,
  };

  static void inflict(Strike& strike) {
    if (strike.call.real("dropout") > 0)
      strike.call.set_integer("dropout_seed",
                              strike.call.integer("dropout_seed") + strike.memory.calls++);
    strike.run();
  }
};

}  // namespace attndiff::faults
