#pragma once

#include "kernels/faults/edits/gradients.hpp"

namespace attndiff::faults {

struct SinkGradientNotSummed {
  static constexpr Fault kFault{
      .name = "sink-gradient-not-summed",
      .kind = "gradients: sum left out",
      .summary = "the gradient of the sinks is that of the first sequence",
      .operators = "attention_backward",
      .probe = prefill_probe("heads=1 q_len=$prefill batch=2 sinks=true d_sinks=true"),
  };

  static void inflict(Strike& strike) {
    strike.run();
    if (strike.call.tensor("d_sinks") != nullptr)
      keep_one_share(strike, "d_sinks", 0, ClearAllBut::kEvery);
  }
};

}  // namespace attndiff::faults
