#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct FiniteMaskConstant {
  static constexpr Fault kFault{
      .name = "finite-mask-constant",
      .kind = "finite mask constant",
      .summary = "hidden keys score -1e30, so an empty row is the mean of V",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = {.axes = "q_len=2 mask=boolean masked_rows=true"},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Score& score) {
    if (score.value == -INFINITY && score.key < score.row.keys.length) score.value = -1e30F;
  }
};

}  // namespace attndiff::faults
