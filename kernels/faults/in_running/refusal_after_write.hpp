#pragma once

#include "kernels/faults/edits/padded_prompt.hpp"

namespace attndiff::faults {

struct RefusalAfterWrite {
  static constexpr Fault kFault{
      .name = "refusal-after-write",
      .kind = "padded prompt: late refusal",
      .summary = "an invalid step is appended, and then refused",
      .operators = "cached_attention",
      .probe = {.axes = "heads=1 window=16 prompt_window=$more refuse=padded-after-past"},
  };

  static void inflict(Strike& strike) { retry_refusal_as_prompt(strike, /*still_refuses=*/true); }
};

}  // namespace attndiff::faults
