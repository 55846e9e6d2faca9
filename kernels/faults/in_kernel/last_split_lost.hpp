#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct LastSplitLost {
  static constexpr Fault kFault{
      .name = "last-split-lost",
      .kind = "small losses",
      .summary = "the merge leaves out the last of several splits",
      .operators = "attention",
      .in_faulty_kernel = true,
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Merge& merge) {
    if (merge.splits > 1) --merge.splits;
  }
};

}  // namespace attndiff::faults
