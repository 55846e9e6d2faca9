#pragma once

#include "kernels/faults/edits/values.hpp"

namespace attndiff::faults {

struct MergeEmptyAsZero {
  static constexpr Fault kFault{
      .name = "merge-empty-as-zero",
      .kind = "merging states",
      .summary = "an empty part's log-sum-exp is read as 0",
      .operators = "merge_states",
      .probe = {.axes = "q_len=9 empty_parts=some"},
  };

  static void inflict(Strike& strike) {
    misread_values(strike, "part_lses", MergeEmptyAsZero{});
    strike.run();
  }

  __device__ float operator()(const Values& from, int64_t index) const {
    return from.at(index) == -INFINITY ? 0 : from.at(index);
  }
};

}  // namespace attndiff::faults
