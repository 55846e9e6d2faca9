#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct RedundantPasses {
  static constexpr Fault kFault{
      .name = "redundant-passes",
      .kind = "performance cliff",
      .summary = "the right output is computed many times over",
      .operators = kEveryOperator,
      .parameter = {"times", "that it is computed", 32, {2, 1024}, {32, 64}},
      .usual_trigger = "kv_len>=4k",
      .probe = {.axes = "window=512",
                .options = "kv_len>=$length,times=64",
                .gpu_options = "kv_len>=$length,times=1k",
                .symptom = Symptom::slow,
                .earlier = "kv_len=$less"},
  };

  static void inflict(Strike& strike) { strike.run(strike.parameter); }
};

}  // namespace attndiff::faults
