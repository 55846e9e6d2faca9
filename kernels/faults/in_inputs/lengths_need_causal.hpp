#pragma once

#include "kernels/faults/edits/lengths.hpp"

namespace attndiff::faults {

struct LengthsNeedCausal {
  static constexpr Fault kFault{
      .name = "lengths-need-causal",
      .kind = "option ignored",
      .summary = "every sequence has max_kv_len keys unless the call is causal or has left padding",
      .operators = "attention",
      .probe = {.axes = "batch=2 causal=false layout=right-padded"},
  };

  static void inflict(Strike& strike) {
    if (strike.call.integer("causal") == 0) ignore_lengths(strike);
    strike.run();
  }
};

}  // namespace attndiff::faults
