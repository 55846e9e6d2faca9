#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct MaskAssumedDense {
  static constexpr Fault kFault{
      .name = "mask-assumed-dense",
      .kind = "wrong mask stride",
      .summary = "the padding of the mask's rows is ignored",
      .operators = "attention",
      .probe = {.axes = "q_len=2 mask=boolean", .extra_keys = 1},
  };

  static void inflict(Strike& strike) {
    if (attndiff_tensor* mask = strike.call.tensor("mask")) assume_contiguous(*mask);
    strike.run();
  }
};

}  // namespace attndiff::faults
