#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct TreeMaskIgnored {
  static constexpr Fault kFault{
      .name = "tree-mask-ignored",
      .kind = "engines' forms",
      .summary = "a draft sees every draft before it, and not only its ancestors",
      .operators = "attention",
      // A few drafts weigh nothing behind a million keys.
      .probe = {.axes = "q_len=512 heads=1 dtype=fp16 mask=tree"},
  };

  static void inflict(Strike& strike) {
    strike.call.remove("tree_mask");
    strike.run();
  }
};

}  // namespace attndiff::faults
