#pragma once

#include "kernels/faults/edits/output_rows.hpp"

namespace attndiff::faults {

struct HeadDimBroken {
  static constexpr Fault kFault{
      .name = "head-dim-broken",
      .kind = "head-dim variant broken",
      .summary = "for one head size, the last channels of the output are 0",
      .operators = "attention cached_attention",
      .parameter = {"channels", "how many", 8, {1, 1024}, {1, 16}},
      .usual_trigger = "head_dim=96",
      .probe = {.axes = "head_dim=96"},
  };

  static void inflict(Strike& strike) {
    strike.run();
    zero_last_channels(strike, strike.parameter);
  }
};

}  // namespace attndiff::faults
