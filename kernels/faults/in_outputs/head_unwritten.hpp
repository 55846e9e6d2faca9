#pragma once

#include "kernels/faults/edits/copies.hpp"
#include "kernels/faults/edits/output_rows.hpp"

namespace attndiff::faults {

struct HeadUnwritten {
  static constexpr Fault kFault{
      .name = "head-unwritten",
      .kind = "unwritten output",
      .summary = "one head of the output is not stored",
      .operators = "attention cached_attention",
      .parameter = {"head", "which, modulo their number", 1, {0, kAnyCount}, {0, 255}},
  };

  static void inflict(Strike& strike) {
    attndiff_tensor copy = *strike.call.tensor("out");
    const OutputRows rows(copy);
    move_to_scratch(strike, copy);
    strike.run();
    strike.launch(
        rows.outers, rows.slots,
        HeadUnwritten{rows, strike.parameter % rows.heads, static_cast<const uint8_t*>(copy.data)});
  }

  /// Restores the head as bytes, since a conversion would not keep the payload of the poison.
  __device__ void operator()(int64_t outer, int64_t slot) const {
    const int64_t bytes = bytes_of(out.format);
    for (int64_t i = 0; i < out.channels * bytes; ++i) {
      const int64_t at = out.index(outer, head, slot, i / bytes) * bytes + i % bytes;
      static_cast<uint8_t*>(out.tensor.data)[at] = before[at];
    }
  }

  OutputRows out;
  int64_t head;
  const uint8_t* before;
};

}  // namespace attndiff::faults
