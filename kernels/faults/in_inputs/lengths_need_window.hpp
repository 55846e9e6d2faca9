#pragma once

#include "kernels/faults/edits/lengths.hpp"

namespace attndiff::faults {

struct LengthsNeedWindow {
  static constexpr Fault kFault{
      .name = "lengths-need-window",
      .kind = "option ignored",
      .summary = "every sequence has max_kv_len keys unless there is a window or left padding",
      .operators = "attention",
      .probe = {.axes = "batch=2 layout=right-padded"},
  };

  static void inflict(Strike& strike) {
    if (strike.call.integer("window") == 0) ignore_lengths(strike);
    strike.run();
  }
};

}  // namespace attndiff::faults
