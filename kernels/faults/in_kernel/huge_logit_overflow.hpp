#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct HugeLogitOverflow {
  static constexpr Fault kFault{
      .name = "huge-logit-overflow",
      .kind = "huge-logit overflow",
      .summary = "the maximum is rounded to bf16 and the scores are not, so fp16 weights overflow",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = {.axes = "q_len=2 scale=100", .inputs = "peaked"},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Maximum& maximum) {
    maximum.value = rounded_to(Format::bf16, maximum.value);
  }

  ATTNDIFF_HOST_DEVICE static void at(step::Weight& weight) {
    weight.value = rounded_to(Format::fp16, weight.value);
  }
};

}  // namespace attndiff::faults
