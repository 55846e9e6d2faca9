#pragma once

#include <sys/prctl.h>

#include <csignal>

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct Crash {
  static constexpr Fault kFault{
      .name = "crash",
      .kind = "crash",
      .summary = "the process dies of a segmentation fault",
      .operators = kEveryOperator,
      .probe = {.symptom = Symptom::crash},
  };

  static void inflict(Strike& strike) {
    if (strike.is_live()) {
      // A core dump of a process with a GPU takes minutes.
      prctl(PR_SET_DUMPABLE, 0);
      static_cast<void>(std::signal(SIGSEGV, SIG_DFL));
      static_cast<void>(std::raise(SIGSEGV));
    }
    strike.run();
  }
};

}  // namespace attndiff::faults
