#pragma once

#include "kernels/faults/edits/lengths.hpp"

namespace attndiff::faults {

struct StaleLengths {
  static constexpr Fault kFault{
      .name = "stale-lengths",
      .kind = "stale plan",
      .summary = "the lengths of K are those of the first call since the kernel was prepared",
      .operators = "attention",
      .probe = {.axes = "batch=2 layout=paged"},
  };

  static void inflict(Strike& strike) {
    keep_lengths(strike);
    strike.run();
  }
};

}  // namespace attndiff::faults
