#pragma once

#include "kernels/faults/edits/copies.hpp"

namespace attndiff::faults {

struct GraphStalePointer {
  static constexpr Fault kFault{
      .name = "graph-stale-pointer",
      .kind = "graph replay",
      .summary = "a graph reads q from a copy that was made before the capture",
      .operators = "attention",
      .probe = {.axes = "mode=graph", .needs_gpu = true},
  };

  static void inflict(Strike& strike) {
    if (strike.call.integer("graph") != 0) keep_from_first_call(strike, strike.call.tensor("q"));
    strike.run();
  }
};

}  // namespace attndiff::faults
