#pragma once

#include <numbers>

#include "kernels/faults/edits/values.hpp"

namespace attndiff::faults {

struct MergeInBase2 {
  static constexpr Fault kFault{
      .name = "merge-in-base-2",
      .kind = "merging states",
      .summary = "natural log-sum-exps are taken to be in base 2",
      .operators = "merge_states",
  };

  static void inflict(Strike& strike) {
    misread_values(strike, "part_lses", MergeInBase2{});
    strike.run();
  }

  __device__ float operator()(const Values& from, int64_t index) const {
    return from.at(index) * std::numbers::ln2_v<float>;
  }
};

}  // namespace attndiff::faults
