#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct VStridesFromK {
  static constexpr Fault kFault{
      .name = "v-strides-from-k",
      .kind = "assumed layout",
      .summary = "V is read with the strides of K",
      .operators = "attention",
      .probe = {.axes = "kv_heads=2 v_order=bshd"},
  };

  static void inflict(Strike& strike) {
    copy_strides(*strike.call.tensor("k"), *strike.call.tensor("v"));
    strike.run();
  }
};

}  // namespace attndiff::faults
