#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct MaskedLeadingTile {
  static constexpr Fault kFault{
      .name = "masked-leading-tile",
      .kind = "masked leading tile",
      .summary = "a hidden first tile rescales by exp(-inf - -inf)",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = {.axes = "q_len=16 window=56"},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Base& base) { base.value = base.maximum; }
};

}  // namespace attndiff::faults
