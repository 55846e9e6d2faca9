#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct BackwardWindowWider {
  static constexpr Fault kFault{
      .name = "backward-window-wider",
      .kind = "gradients: another mask",
      .summary = "the backward pass's window keeps one key more than the forward pass's",
      .operators = "attention_backward",
      .probe = prefill_probe("heads=1 q_len=$prefill window=$half"),
  };

  static void inflict(Strike& strike) {
    if (const int64_t window = strike.call.integer("window"); window > 0)
      strike.call.set_integer("window", window + 1);
    strike.run();
  }
};

}  // namespace attndiff::faults
