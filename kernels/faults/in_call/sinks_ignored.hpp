#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct SinksIgnored {
  static constexpr Fault kFault{
      .name = "sinks-ignored",
      .kind = "sinks ignored",
      .summary = "sinks are accepted and ignored",
      .operators = kEveryOperator,
      .probe = {.axes = "sinks=true"},
  };

  static void inflict(Strike& strike) {
    strike.call.remove("sinks");
    strike.run();
  }
};

}  // namespace attndiff::faults
