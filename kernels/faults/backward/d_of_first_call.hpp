#pragma once

#include "kernels/faults/edits/copies.hpp"

namespace attndiff::faults {

struct DOfFirstCall {
  static constexpr Fault kFault{
      .name = "d-of-first-call",
      .kind = "gradients: stale D",
      .summary = "D comes from the output of the first call since the kernel was prepared",
      .operators = "attention_backward",
      .probe = prefill_probe(),
  };

  static void inflict(Strike& strike) {
    keep_from_first_call(strike, strike.call.tensor("out"));
    strike.run();
  }
};

}  // namespace attndiff::faults
