#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct DeterministicIgnored {
  static constexpr Fault kFault{
      .name = "deterministic-ignored",
      .kind = "gradients: race",
      .summary =
          "in deterministic mode, one element of dq still changes its last bits between calls",
      .operators = "attention_backward",
      .probe = {.axes = "q_len=16 deterministic=true"},
  };

  static void inflict(Strike& strike) {
    strike.run();
    const attndiff_tensor& dq = *strike.call.tensor("dq");
    if (strike.call.integer("deterministic") == 0 || extent_bytes(dq) == 0) return;
    const auto flipped = static_cast<uint8_t>(strike.plan.calls++ % 4);
    strike.launch(1, 1, DeterministicIgnored{static_cast<uint8_t*>(dq.data), flipped});
  }

  __device__ void operator()(int64_t /*row*/, int64_t /*column*/) const { *low_byte ^= flipped; }

  uint8_t* low_byte;
  uint8_t flipped;
};

}  // namespace attndiff::faults
