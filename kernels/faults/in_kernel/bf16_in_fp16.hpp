#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct Bf16InFp16 {
  static constexpr Fault kFault{
      .name = "bf16-in-fp16",
      .kind = "silent precision drop",
      .summary = "bf16 inputs are converted to fp16, whose range is narrower",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = {.inputs = "wide"},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Product& product) {
    if (product.row.args.format != Format::bf16) return;
    product.q = rounded_to(Format::fp16, product.q);
    product.k = rounded_to(Format::fp16, product.k);
  }

  ATTNDIFF_HOST_DEVICE static void at(step::ValueChannel& channel) {
    if (channel.row.args.format == Format::bf16)
      channel.value = rounded_to(Format::fp16, channel.value);
  }
};

}  // namespace attndiff::faults
