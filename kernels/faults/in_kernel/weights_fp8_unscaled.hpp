#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"
#include "numeric/byte_formats.hpp"

namespace attndiff::faults {

struct WeightsFp8Unscaled {
  static constexpr Fault kFault{
      .name = "weights-fp8-unscaled",
      .kind = "silent precision drop",
      .summary =
          "the weights are rounded to fp8 with no scale, so a long tail of small ones is lost",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = {.axes = "dtype=fp16"},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::WeightOfValue& weight) {
    weight.value = decode_byte(Format::e4m3, encode_byte(Format::e4m3, weight.value));
  }

  /// Short splits would spare it the long sums that it spoils.
  ATTNDIFF_HOST_DEVICE static void at(step::Schedule& schedule) { schedule.keys_in_split = 16384; }
};

}  // namespace attndiff::faults
