#pragma once

#include <unistd.h>

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct Hang {
  static constexpr Fault kFault{
      .name = "hang",
      .kind = "hang",
      .summary = "the call never returns",
      .operators = kEveryOperator,
      .probe = {.symptom = Symptom::hang},
  };

  static void inflict(Strike& strike) {
    if (strike.is_live()) wait_forever();
    strike.run();
  }

  /// On the host, so that a GPU which others share is not held up.
  [[noreturn]] static void wait_forever() {
    while (true) pause();
  }
};

}  // namespace attndiff::faults
