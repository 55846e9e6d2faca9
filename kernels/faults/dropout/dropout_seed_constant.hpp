#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct DropoutSeedConstant {
  static constexpr Fault kFault{
      .name = "dropout-seed-constant",
      .kind = "dropout",
      .summary = "the dropout seed is a constant",
      .operators = "attention",
      .probe = kDropoutProbe,
  };

  static void inflict(Strike& strike) {
    if (strike.call.real("dropout") > 0) strike.call.set_integer("dropout_seed", 1);
    strike.run();
  }
};

}  // namespace attndiff::faults
