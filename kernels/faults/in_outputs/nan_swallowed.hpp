#pragma once

#include "kernels/faults/edits/output_rows.hpp"

namespace attndiff::faults {

struct NanSwallowed {
  static constexpr Fault kFault{
      .name = "nan-swallowed",
      .kind = "NaN swallowed",
      .summary = "a row that holds a NaN becomes zeros",
      .operators = "attention cached_attention",
      .probe = {.axes = "nan=q"},
  };

  static void inflict(Strike& strike) {
    strike.run();
    const OutputRows rows(*strike.call.tensor("out"));
    strike.launch(rows.outers * rows.heads, rows.slots, NanSwallowed{rows});
  }

  __device__ void operator()(int64_t outer_and_head, int64_t slot) const {
    for (int64_t c = 0; c < out.channels; ++c) {
      const int64_t at = out.index(outer_and_head / out.heads, outer_and_head % out.heads, slot, c);
      if (__builtin_isnan(load_element(out.format, out.tensor.data, at)))
        return ZeroChannels{out, 0}(outer_and_head, slot);
    }
  }

  OutputRows out;
};

}  // namespace attndiff::faults
