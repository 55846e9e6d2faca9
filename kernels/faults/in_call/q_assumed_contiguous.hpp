#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct QAssumedContiguous {
  static constexpr Fault kFault{
      .name = "q-assumed-contiguous",
      .kind = "assumed layout",
      .summary = "the strides of q are derived from its shape",
      .operators = "attention cached_attention",
      .probe = {.axes = "q_len=2 q_order=bshd"},
  };

  static void inflict(Strike& strike) {
    assume_contiguous(*strike.call.tensor("q"));
    strike.run();
  }
};

}  // namespace attndiff::faults
