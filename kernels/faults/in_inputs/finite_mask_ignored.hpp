#pragma once

#include "kernels/faults/edits/values.hpp"

namespace attndiff::faults {

struct FiniteMaskIgnored {
  static constexpr Fault kFault{
      .name = "finite-mask-ignored",
      .kind = "large mask value",
      .summary = "only -inf hides a key: a finite mask value of -1,000 or less is read as 0",
      .operators = "attention",
      .probe = {.axes = "q_len=2 mask=additive"},
  };

  static void inflict(Strike& strike) {
    misread_values(strike, "mask", FiniteMaskIgnored{});
    strike.run();
  }

  __device__ float operator()(const Values& from, int64_t index) const {
    const float value = from.at(index);
    return value <= -1000 && value != -INFINITY ? 0 : value;
  }
};

}  // namespace attndiff::faults
