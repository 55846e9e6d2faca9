#pragma once

#include "kernels/faults/edits/padded_prompt.hpp"

namespace attndiff::faults {

struct PaddedStepOverwrites {
  static constexpr Fault kFault{
      .name = "padded-step-overwrites",
      .kind = "padded prompt: cache overwritten",
      .summary = "a negative past is taken as none, and so overwrites the cache",
      .operators = "cached_attention",
      .probe = {.axes = "heads=1 window=16 prompt_window=$more refuse=padded-after-past"},
  };

  static void inflict(Strike& strike) { retry_refusal_as_prompt(strike, /*still_refuses=*/false); }
};

}  // namespace attndiff::faults
