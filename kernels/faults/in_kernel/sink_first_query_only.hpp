#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct SinkFirstQueryOnly {
  static constexpr Fault kFault{
      .name = "sink-first-query-only",
      .kind = "sink misapplied",
      .summary = "only a sequence's first query gets the sink",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = {.axes = "q_len=2 sinks=true"},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Merge& merge) {
    if (merge.row.token != 0) merge.has_sink = false;
  }
};

}  // namespace attndiff::faults
