#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct LseUnwritten {
  static constexpr Fault kFault{
      .name = "lse-unwritten",
      .kind = "unwritten output",
      .summary = "the log-sum-exp is not stored",
      .operators = kEveryOperator,
      .probe = {.axes = "lse=true"},
  };

  static void inflict(Strike& strike) {
    strike.call.remove("lse");
    strike.run();
  }
};

}  // namespace attndiff::faults
