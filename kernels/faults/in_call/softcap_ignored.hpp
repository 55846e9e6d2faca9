#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct SoftcapIgnored {
  static constexpr Fault kFault{
      .name = "softcap-ignored",
      .kind = "option ignored",
      .summary = "the softcap is accepted and ignored",
      .operators = "attention cached_attention",
      .probe = {.axes = "softcap=2"},
  };

  static void inflict(Strike& strike) {
    strike.call.remove("softcap");
    strike.run();
  }
};

}  // namespace attndiff::faults
