#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct WindowTooWide {
  static constexpr Fault kFault{
      .name = "window-too-wide",
      .kind = "window off by one",
      .summary = "the window keeps too many keys",
      .operators = "attention cached_attention",
      .parameter = {"by", "how many", 1, {1, kAnyCount}},
      .probe = {.axes = "window=$half"},
  };

  static void inflict(Strike& strike) {
    if (const int64_t window = strike.call.integer("window"); window > 0)
      strike.call.set_integer("window", window + strike.parameter);
    strike.run();
  }
};

}  // namespace attndiff::faults
