#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

/// Its probe starts where its usual trigger does. Two cores gain too little from splits to make a
/// cliff.
struct OneSplit {
  static constexpr Fault kFault{
      .name = "one-split",
      .kind = "performance cliff",
      .summary = "the keys are never split",
      .operators = kEveryOperator,
      .usual_trigger = "kv_len>=64k",
      .probe = {.axes = "head_dim=128 dtype=fp32",
                .options = "kv_len>=$length",
                .symptom = Symptom::slow,
                .earlier = "kv_len=$less",
                .least_keys = 64 << 10,
                .needs_gpu = true},
  };

  static void inflict(Strike& strike) {
    if (std::string_view(strike.call.get().op) != "top_k") strike.call.set_integer("splits", 1);
    strike.run();
  }
};

}  // namespace attndiff::faults
