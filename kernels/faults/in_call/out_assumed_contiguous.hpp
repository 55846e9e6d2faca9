#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct OutAssumedContiguous {
  static constexpr Fault kFault{
      .name = "out-assumed-contiguous",
      .kind = "assumed layout",
      .summary = "the strides of the output are derived from its shape",
      .operators = "attention cached_attention",
      .probe = {.axes = "row_gap=8"},
  };

  static void inflict(Strike& strike) {
    assume_contiguous(*strike.call.tensor("out"));
    strike.run();
  }
};

}  // namespace attndiff::faults
