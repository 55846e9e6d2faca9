#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct KeyCountedTwice {
  static constexpr Fault kFault{
      .name = "key-counted-twice",
      .kind = "small losses",
      .summary = "one key has twice its weight",
      .operators = "attention",
      .in_faulty_kernel = true,
      .parameter = any_place("position", "of the key, modulo kv_len", 37),
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Weight& weight) {
    if (weight.key == weight.row.parameter % weight.row.keys.length) weight.value *= 2;
  }
};

}  // namespace attndiff::faults
