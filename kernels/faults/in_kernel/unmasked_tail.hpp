#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct UnmaskedTail {
  static constexpr Fault kFault{
      .name = "unmasked-tail",
      .kind = "unmasked tail",
      .summary = "the padding of the last tile scores 0",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = {.inputs = "telescope-low", .extra_keys = 1},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Score& score) {
    const int64_t length = score.row.keys.length;
    if (score.key >= length && score.seen.end == length) score.value = 0;
  }
};

}  // namespace attndiff::faults
