#pragma once

#include "kernels/faults/edits/sinks.hpp"

namespace attndiff::faults {

struct SinkScaled {
  static constexpr Fault kFault{
      .name = "sink-scaled",
      .kind = "sink misapplied",
      .summary = "sinks are multiplied by the softmax scale",
      .operators = kEveryOperator,
      .probe = {.axes = "sinks=true"},
  };

  static void inflict(Strike& strike) {
    edit_sinks(strike, strike.call.real("scale"), 0);
    strike.run();
  }
};

}  // namespace attndiff::faults
