#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct AlibiIgnored {
  static constexpr Fault kFault{
      .name = "alibi-ignored",
      .kind = "option ignored",
      .summary = "ALiBi is accepted and ignored",
      .operators = "attention cached_attention",
      .probe = {.axes = "alibi=true"},
  };

  static void inflict(Strike& strike) {
    strike.call.remove("alibi_slopes");
    strike.run();
  }
};

}  // namespace attndiff::faults
