#pragma once

#include "kernels/faults/faulty_kernel/gradient_step.hpp"

namespace attndiff::faults {

struct EmptyRowDqNan {
  static constexpr Fault kFault{
      .name = "empty-row-dq-nan",
      .kind = "gradients: NaN",
      .summary = "a query whose keys the mask hides gets exp(-inf + inf) for a weight in dq",
      .operators = "attention_backward",
      .probe = {.axes = "q_len=16 mask=boolean masked_rows=true"},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::GradientPair& pair) {
    if (pair.gradient == Gradient::dq &&
        pair.of_query(pair.args.forward.lse, pair.token) == -INFINITY)
      pair.terms.d_dot = NAN;
  }
};

}  // namespace attndiff::faults
