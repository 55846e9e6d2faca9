#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct SilentFp16 {
  static constexpr Fault kFault{
      .name = "silent-fp16",
      .kind = "silent precision drop",
      .summary = "q, k and the scores are rounded to fp16",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = {.axes = "dtype=fp32", .inputs = "wide"},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Product& product) {
    product.q = rounded_to(Format::fp16, product.q);
    product.k = rounded_to(Format::fp16, product.k);
  }

  ATTNDIFF_HOST_DEVICE static void at(step::Score& score) {
    score.value = rounded_to(Format::fp16, score.value);
  }
};

}  // namespace attndiff::faults
