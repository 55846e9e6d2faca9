#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct MergeWithoutRescale {
  static constexpr Fault kFault{
      .name = "merge-without-rescale",
      .kind = "bad split merge",
      .summary = "splits are added with no regard to their maxima",
      .operators = "attention",
      .in_faulty_kernel = true,
      .parameter = {"above", "the most splits that are merged rightly", 1, {1, 1024}},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Merge& merge) {
    if (merge.splits > merge.row.parameter) merge.rescales = false;
  }
};

}  // namespace attndiff::faults
