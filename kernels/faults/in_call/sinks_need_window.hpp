#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct SinksNeedWindow {
  static constexpr Fault kFault{
      .name = "sinks-need-window",
      .kind = "option ignored",
      .summary = "sinks are ignored unless there is a window",
      .operators = "attention cached_attention",
      .probe = {.axes = "sinks=true"},
  };

  static void inflict(Strike& strike) {
    if (strike.call.integer("window") == 0) strike.call.remove("sinks");
    strike.run();
  }
};

}  // namespace attndiff::faults
