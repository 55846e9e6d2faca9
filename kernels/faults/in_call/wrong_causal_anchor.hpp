#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct WrongCausalAnchor {
  static constexpr Fault kFault{
      .name = "wrong-causal-anchor",
      .kind = "wrong causal anchor",
      .summary = "top-left and bottom-right alignment are swapped",
      .operators = "attention",
      .probe = {.axes = "q_len=2"},
  };

  static void inflict(Strike& strike) {
    if (strike.call.integer("top_left") != 0) {
      strike.call.remove("top_left");
    } else {
      strike.call.set_integer("top_left", 1);
    }
    strike.run();
  }
};

}  // namespace attndiff::faults
