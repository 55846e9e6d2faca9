#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct Fp16Accumulator {
  static constexpr Fault kFault{
      .name = "fp16-accumulator",
      .kind = "fp16 accumulator",
      .summary = "the unnormalised sum of values is held in fp16",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = {.axes = "dtype=fp16", .inputs = "offset"},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Sum& sum) {
    sum.value = rounded_to(Format::fp16, sum.value);
  }

  /// Short splits would spare it the long sums that it spoils.
  ATTNDIFF_HOST_DEVICE static void at(step::Schedule& schedule) { schedule.keys_in_split = 16384; }
};

}  // namespace attndiff::faults
