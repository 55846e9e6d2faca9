#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct GqaModulo {
  static constexpr Fault kFault{
      .name = "gqa-modulo",
      .kind = "wrong GQA map",
      .summary = "head h reads KV head h mod kv_heads",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = {.axes = "heads=4 kv_heads=2"},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::KvHead& head) {
    head.value = head.row.head % head.row.args.kv_heads;
  }
};

}  // namespace attndiff::faults
