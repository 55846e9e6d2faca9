#pragma once

#include "kernels/faults/edits/stray_write.hpp"

namespace attndiff::faults {

struct InputModified {
  static constexpr Fault kFault{
      .name = "input-modified",
      .kind = "input modified",
      .summary = "the first element of q changes its sign",
      .operators = "attention cached_attention",
  };

  static void inflict(Strike& strike) {
    strike.run();
    write_astray(strike, *strike.call.tensor("q"), 0);
  }
};

}  // namespace attndiff::faults
