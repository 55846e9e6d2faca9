#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct WindowNeedsCausal {
  static constexpr Fault kFault{
      .name = "window-needs-causal",
      .kind = "option ignored",
      .summary = "the window is ignored unless the call is causal",
      .operators = "attention cached_attention",
      .probe = {.axes = "causal=false window=$half"},
  };

  static void inflict(Strike& strike) {
    if (strike.call.integer("causal") == 0) strike.call.remove("window");
    strike.run();
  }
};

}  // namespace attndiff::faults
