#pragma once

#include "kernels/faults/edits/padded_prompt.hpp"

namespace attndiff::faults {

struct PaddedPromptFailsSilently {
  static constexpr Fault kFault{
      .name = "padded-prompt-fails-silently",
      .kind = "padded prompt: silent failure",
      .summary = "a padded prompt does nothing, and reports success",
      .operators = "cached_attention",
      .probe = {.axes = "heads=1 window=16 prompt_window=$more"},
  };

  static void inflict(Strike& strike) {
    if (prompt_padding(strike) <= 0) spare(strike);
  }
};

}  // namespace attndiff::faults
