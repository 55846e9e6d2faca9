#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct WindowTooNarrow {
  static constexpr Fault kFault{
      .name = "window-too-narrow",
      .kind = "window off by one",
      .summary = "the window keeps too few keys",
      .operators = "attention cached_attention",
      .parameter = {"by", "how many", 1, {1, kAnyCount}},
      .probe = {.axes = "window=$half"},
  };

  static void inflict(Strike& strike) {
    if (const int64_t window = strike.call.integer("window"); window > 0)
      strike.call.set_integer("window", std::max<int64_t>(window - strike.parameter, 0));
    strike.run();
  }
};

}  // namespace attndiff::faults
