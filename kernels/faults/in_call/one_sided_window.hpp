#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct OneSidedWindow {
  static constexpr Fault kFault{
      .name = "one-sided-window",
      .kind = "one-sided window",
      .summary = "the window's right limit is dropped",
      .operators = "attention",
      .probe = {.axes = "q_len=3 causal=false window=$half window_right=1"},
  };

  static void inflict(Strike& strike) {
    strike.call.remove("window_right");
    strike.run();
  }
};

}  // namespace attndiff::faults
