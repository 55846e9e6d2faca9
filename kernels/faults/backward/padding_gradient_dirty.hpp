#pragma once

#include "kernels/faults/edits/gradients.hpp"

namespace attndiff::faults {

struct PaddingGradientDirty {
  static constexpr Fault kFault{
      .name = "padding-gradient-dirty",
      .kind = "gradients: padding",
      .summary = "the padding of dk repeats the gradient of the sequence's last key",
      .operators = "attention_backward",
      .probe = prefill_probe("heads=1 q_len=$prefill batch=2 layout=right-padded"),
  };

  static void inflict(Strike& strike) {
    strike.run();
    edit_slots(strike, false, PaddingGradientDirty{rows_named(strike, "dk")});
  }

  __device__ void operator()(const Slot& slot) const {
    const Tokens& keys = slot.tokens;
    if (!slot.is_padding() || keys.length == 0) return;
    const int64_t last = dk.offset(keys.outer, slot.head, keys.first_slot + keys.length - 1);
    for (int channel = 0; channel < dk.channels; ++channel)
      dk.store(slot.in(dk), channel, dk.at(last, channel));
  }

  backward::FloatRows dk;
};

}  // namespace attndiff::faults
