#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct CapAfterMask {
  static constexpr Fault kFault{
      .name = "cap-after-mask",
      .kind = "cap after mask",
      .summary = "the softcap turns a hidden key's -inf into -cap",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = {.axes = "q_len=2 softcap=30", .inputs = "telescope-low"},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Score& score) {
    const float softcap = score.row.args.softcap;
    if (score.value == -INFINITY && softcap != 0) score.value = -softcap;
  }
};

}  // namespace attndiff::faults
