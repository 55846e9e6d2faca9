#pragma once

#include "kernels/faults/faulty_kernel/gradient_step.hpp"

namespace attndiff::faults {

struct BackwardDiagonalHidden {
  static constexpr Fault kFault{
      .name = "backward-diagonal-hidden",
      .kind = "gradients: another mask",
      .summary = "under a causal mask, dk and dv leave out the query that lines up with the key",
      .operators = "attention_backward",
      .probe = prefill_probe(),
  };

  ATTNDIFF_HOST_DEVICE static void at(step::GradientPair& pair) {
    const bool is_own_key = pair.key == pair.tile.first_position + pair.token;
    if (pair.gradient != Gradient::dq && pair.args.forward.mask.causal && is_own_key) pair.count(0);
  }
};

}  // namespace attndiff::faults
