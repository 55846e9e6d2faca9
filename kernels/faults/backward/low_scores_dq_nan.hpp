#pragma once

#include "kernels/faults/faulty_kernel/gradient_step.hpp"

namespace attndiff::faults {

struct LowScoresDqNan {
  static constexpr Fault kFault{
      .name = "low-scores-dq-nan",
      .kind = "gradients: NaN",
      .summary = "past the last key, exp(0 - lse) overflows and puts NaN into dq",
      .operators = "attention_backward",
      .probe = {.axes = "q_len=128",
                .inputs = "steep",

                .extra_keys = 1},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::GradientPair& pair) {
    const int64_t keys = pair.tile.keys.length;
    if (pair.gradient != Gradient::dq || pair.key + 1 != keys || keys % kGradientTile == 0) return;
    // The slots that fill up the tile hold zeros, and are left to cancel their weights.
    pair.terms.d_dot += 0 * expf(-pair.of_query(pair.args.forward.lse, pair.token));
  }
};

}  // namespace attndiff::faults
