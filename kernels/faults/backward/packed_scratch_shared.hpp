#pragma once

#include "kernels/faults/edits/gradients.hpp"

namespace attndiff::faults {

struct PackedScratchShared {
  static constexpr Fault kFault{
      .name = "packed-scratch-shared",
      .kind = "gradients: shared scratch",
      .summary = "each packed sequence reads its dq from the scratch of the first",
      .operators = "attention_backward",
      .probe = prefill_probe("heads=1 q_len=$prefill batch=2 layout=packed"),
  };

  /// As in ROCm/TransformerEngine 657, where the scratch had a batch stride of 0.
  static void inflict(Strike& strike) {
    strike.run();
    if (strike.call.tensor("cu_seqlens_q") == nullptr) return;
    attndiff_tensor scratch = *strike.call.tensor("dq");
    move_to_scratch(strike, scratch);
    edit_slots(strike, true,
               PackedScratchShared{backward::float_rows(scratch), rows_named(strike, "dq")});
  }

  __device__ void operator()(const Slot& slot) const {
    const int64_t from = scratch.offset(0, slot.head, slot.token());
    for (int channel = 0; channel < dq.channels; ++channel)
      dq.store(slot.in(dq), channel, scratch.at(from, channel));
  }

  backward::FloatRows scratch, dq;
};

}  // namespace attndiff::faults
