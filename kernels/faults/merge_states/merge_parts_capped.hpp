#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct MergePartsCapped {
  static constexpr Fault kFault{
      .name = "merge-parts-capped",
      .kind = "merging states",
      .summary = "parts past a limit are left out",
      .operators = "merge_states",
      .parameter = {"limit", "in parts", 32, {1, kAnyCount}},
      .probe = {.axes = "parts=40"},
  };

  static void inflict(Strike& strike) {
    for (const char* name : {"part_outs", "part_lses"}) {
      int64_t& parts = strike.call.tensor(name)->shape[0];
      parts = std::min(parts, strike.parameter);
    }
    strike.run();
  }
};

}  // namespace attndiff::faults
