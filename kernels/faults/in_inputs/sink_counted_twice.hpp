#pragma once

#include <cmath>

#include "kernels/faults/edits/sinks.hpp"

namespace attndiff::faults {

struct SinkCountedTwice {
  static constexpr Fault kFault{
      .name = "sink-counted-twice",
      .kind = "sink counted twice",
      .summary = "several splits each add the sink",
      .operators = kEveryOperator,
      .parameter = {"times", "that it is added", 2, {2, 1024}, {2, 8}},
      .probe = {.axes = "sinks=true"},
  };

  static void inflict(Strike& strike) {
    edit_sinks(strike, 1, std::log(static_cast<double>(strike.parameter)));
    strike.run();
  }
};

}  // namespace attndiff::faults
