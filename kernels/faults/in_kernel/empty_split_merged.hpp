#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct EmptySplitMerged {
  static constexpr Fault kFault{
      .name = "empty-split-merged",
      .kind = "empty split merged",
      .summary = "a split with no keys writes nothing, and is merged all the same",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = {.axes = "window=128 splits=7"},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::SplitStart& start) {
    if (start.tiles.size() == 0) start.is_written = false;
  }
};

}  // namespace attndiff::faults
