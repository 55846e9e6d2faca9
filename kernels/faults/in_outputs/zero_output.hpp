#pragma once

#include "kernels/faults/edits/output_rows.hpp"

namespace attndiff::faults {

struct ZeroOutput {
  static constexpr Fault kFault{
      .name = "zero-output",
      .kind = "small losses",
      .summary = "the output is all zeros",
      .operators = "attention cached_attention",
  };

  static void inflict(Strike& strike) {
    strike.run();
    zero_last_channels(strike, INT32_MAX);
  }
};

}  // namespace attndiff::faults
