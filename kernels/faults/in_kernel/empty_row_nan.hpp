#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct EmptyRowNan {
  static constexpr Fault kFault{
      .name = "empty-row-nan",
      .kind = "empty row gives NaN",
      .summary = "a row that sees no key is divided by 0",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = {.axes = "q_len=2 mask=boolean masked_rows=true"},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Output& output) {
    output.value = output.sum / output.total;
  }
};

}  // namespace attndiff::faults
