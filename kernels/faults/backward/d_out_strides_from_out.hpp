#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct DOutStridesFromOut {
  static constexpr Fault kFault{
      .name = "d-out-strides-from-out",
      .kind = "gradients: assumed layout",
      .summary = "d_out is read with the strides of out",
      .operators = "attention_backward",
      .probe = prefill_probe("q_len=$prefill d_out_order=bshd"),
  };

  /// As in Dao-AILab/flash-attention 355.
  static void inflict(Strike& strike) {
    copy_strides(*strike.call.tensor("out"), *strike.call.tensor("d_out"));
    strike.run();
  }
};

}  // namespace attndiff::faults
