#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct TokenScaleShared {
  static constexpr Fault kFault{
      .name = "token-scale-shared",
      .kind = "engines' forms",
      .summary = "the tokens of a page all take the first one's scale",
      .operators = "attention",
      .probe = {.axes = "layout=paged kv_dtype=fp8-e4m3 kv_scale=token"},
  };

  static void inflict(Strike& strike) {
    if (strike.call.integer("token_scales") != 0) strike.call.tensor("v_scale")->strides[2] = 0;
    strike.run();
  }
};

}  // namespace attndiff::faults
