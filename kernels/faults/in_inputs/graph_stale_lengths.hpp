#pragma once

#include "kernels/faults/edits/lengths.hpp"

namespace attndiff::faults {

struct GraphStaleLengths {
  static constexpr Fault kFault{
      .name = "graph-stale-lengths",
      .kind = "graph replay",
      .summary = "a graph keeps the lengths of K that it was captured with",
      .operators = "attention",
      .probe = {.axes = "layout=paged mode=graph", .needs_gpu = true},
  };

  static void inflict(Strike& strike) {
    if (strike.call.integer("graph") != 0) keep_lengths(strike);
    strike.run();
  }
};

}  // namespace attndiff::faults
