#pragma once

#include "kernels/faults/edits/copies.hpp"
#include "kernels/faults/edits/padded_prompt.hpp"

namespace attndiff::faults {

struct PaddedAppendSkipped {
  static constexpr Fault kFault{
      .name = "padded-append-skipped",
      .kind = "padded prompt: append skipped",
      .summary = "a padded prompt gets the right output, but never reaches the cache",
      .operators = "cached_attention",
      .probe = {.axes = "heads=1 window=16 prompt_window=$more"},
  };

  static void inflict(Strike& strike) {
    if (prompt_padding(strike) <= 0) return spare(strike);
    for (const char* name : {"k", "v"}) move_to_scratch(strike, *strike.call.tensor(name));
    strike.run();
  }
};

}  // namespace attndiff::faults
