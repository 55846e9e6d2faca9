#pragma once

#include "kernels/faults/edits/gradients.hpp"

namespace attndiff::faults {

struct UnseenKeysUnwritten {
  static constexpr Fault kFault{
      .name = "unseen-keys-unwritten",
      .kind = "gradients: unwritten",
      .summary = "dv is not stored for the keys behind every query's window or chunk",
      .operators = "attention_backward",
      .probe = {.axes = "q_len=16 window=$half"},
  };

  static void inflict(Strike& strike) {
    const AttentionArgs forward = read_call(strike.call.get());
    attndiff_tensor copy = *strike.call.tensor("dv");
    move_to_scratch(strike, copy);
    strike.run();
    edit_slots(strike, false,
               UnseenKeysUnwritten{forward.mask, forward.q_layout, rows_named(strike, "dv"),
                                   static_cast<const uint8_t*>(copy.data)});
  }

  /// Restores the row as bytes, since a conversion would not keep the payload of the poison.
  __device__ void operator()(const Slot& slot) const {
    const int64_t keys = slot.tokens.length;
    const int64_t first = mask.position(0, queries.of(slot.sequence).length, keys);
    if (slot.is_padding() || slot.token() >= mask.keys_seen(first, first, keys).begin) return;
    const int64_t start = slot.in(dv)*bytes_of(dv.format);
    for (int64_t at = start; at < start + dv.channels * bytes_of(dv.format); ++at)
      static_cast<uint8_t*>(dv.data)[at] = before[at];
  }

  Mask mask;
  TokenLayout queries;
  backward::FloatRows dv;
  const uint8_t* before;
};

}  // namespace attndiff::faults
