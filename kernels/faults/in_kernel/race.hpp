#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct Race {
  static constexpr Fault kFault{
      .name = "race",
      .kind = "race",
      .summary = "the merge reads the last split before it is written",
      .operators = "attention",
      .in_faulty_kernel = true,
      .usual_trigger = "chance=0.25",
      .probe = {.options = "seed=1", .repeat = 32},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Schedule& schedule) { schedule.splits_after_merge = 1; }
};

}  // namespace attndiff::faults
