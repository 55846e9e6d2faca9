#pragma once

#include "kernels/faults/in_running/hang.hpp"

namespace attndiff::faults {

struct HangOnShortSequence {
  static constexpr Fault kFault{
      .name = "hang-on-short-sequence",
      .kind = "hang",
      .summary = "the call never returns if its sequences differ in length",
      .operators = "attention",
      .probe = {.axes = "batch=2 layout=packed", .symptom = Symptom::hang},
  };

  static void inflict(Strike& strike) {
    if (has_short_sequence(strike)) Hang::wait_forever();
    strike.run();
  }

  /// A call that may be captured cannot wait for its lengths, and so never counts.
  static bool has_short_sequence(Strike& strike) {
    EditedCall& call = strike.call;
    const attndiff_tensor* sums = call.tensor("cu_seqlens_kv");
    const attndiff_tensor* given = sums != nullptr ? sums : call.tensor("kv_lens");
    if (given == nullptr || call.integer("graph") != 0) return false;
    const std::vector<int32_t> values = strike.download(*given);
    for (size_t i = sums != nullptr ? 1 : 0; i < values.size(); ++i) {
      if (values[i] - (sums != nullptr ? values[i - 1] : 0) < call.integer("max_kv_len"))
        return true;
    }
    return false;
  }
};

}  // namespace attndiff::faults
