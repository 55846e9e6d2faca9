#pragma once

#include "kernels/faults/edits/values.hpp"

namespace attndiff::faults {

struct SinksByGroup {
  static constexpr Fault kFault{
      .name = "sinks-by-group",
      .kind = "sink misapplied",
      .summary = "head h reads the sink of head h mod the group size",
      .operators = "attention cached_attention",
      .probe = {.axes = "heads=4 kv_heads=2 sinks=true"},
  };

  static void inflict(Strike& strike) {
    EditedCall& call = strike.call;
    if (const attndiff_tensor* sinks = call.tensor("sinks")) {
      const int64_t group = call.tensor("q")->shape[1] / call.tensor("k")->shape[1];
      misread_values(strike, "sinks",
                     SinksByGroup{std::max<int64_t>(group * sinks->strides[0], 1)});
    }
    strike.run();
  }

  __device__ float operator()(const Values& from, int64_t index) const {
    return from.at(index % period);
  }

  int64_t period;
};

}  // namespace attndiff::faults
