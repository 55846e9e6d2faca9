#pragma once

#include "kernels/faults/edits/gradients.hpp"

namespace attndiff::faults {

struct MaskGradientNotSummed {
  static constexpr Fault kFault{
      .name = "mask-gradient-not-summed",
      .kind = "gradients: sum left out",
      .summary = "the gradient of a mask that the heads share is that of the first head",
      .operators = "attention_backward",
      .probe = {.axes = "q_len=16 mask=additive mask_shape=qk d_mask=true"},
  };

  static void inflict(Strike& strike) {
    strike.run();
    if (const attndiff_tensor* d_mask = strike.call.tensor("d_mask");
        d_mask && d_mask->shape[1] == 1)
      keep_one_share(strike, "d_mask", ClearAllBut::kEvery, 0);
  }
};

}  // namespace attndiff::faults
