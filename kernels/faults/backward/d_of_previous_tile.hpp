#pragma once

#include "kernels/faults/faulty_kernel/gradient_step.hpp"

namespace attndiff::faults {

struct DOfPreviousTile {
  static constexpr Fault kFault{
      .name = "d-of-previous-tile",
      .kind = "gradients: stale D",
      .summary = "the last tile of queries uses the D of the tile before it",
      .operators = "attention_backward",
      .probe = prefill_probe(),
  };

  ATTNDIFF_HOST_DEVICE static void at(step::GradientPair& pair) {
    if (pair.token < kGradientTile || !pair.is_in_last_query_tile()) return;
    const HeadTensor& dots = pair.args.row_dots;
    const float change =
        pair.of_query(dots, pair.token - kGradientTile) - pair.of_query(dots, pair.token);
    pair.terms.d_dot -= pair.args.forward.scale * pair.terms.weight * change;
  }
};

}  // namespace attndiff::faults
