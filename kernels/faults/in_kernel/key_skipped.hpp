#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct KeySkipped {
  static constexpr Fault kFault{
      .name = "key-skipped",
      .kind = "small losses",
      .summary = "one key is left out",
      .operators = "attention",
      .in_faulty_kernel = true,
      .parameter = any_place("position", "of the key, modulo kv_len", 37),
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Score& score) {
    if (score.key == score.row.parameter % score.row.keys.length) score.value = -INFINITY;
  }
};

}  // namespace attndiff::faults
