#pragma once

#include "kernels/builtin/element.hpp"
#include "kernels/faults/edits/copies.hpp"

namespace attndiff::faults {

struct InnerRowSpoiled {
  static constexpr Fault kFault{
      .name = "inner-row-spoiled",
      .kind = "small losses",
      .summary = "in one row of a long prefill, the last eight channels of q are read as 0",
      .operators = "attention",
      .parameter = any_place("row", "which, modulo their number", 9001),
      .usual_trigger = "q_len>=16k,kv_len>=16k",
      .probe = {.axes = "q_len=16", .options = "q_len>=16", .needs_large_case = true},
  };

  /// In the first head. On telescope inputs this moves all of the row's scores alike, and so is
  /// right.
  static void inflict(Strike& strike) {
    constexpr int64_t kChannels = 8;
    if (attndiff_tensor& q = *strike.call.tensor("q"); q.shape[2] != 0) {
      move_to_scratch(strike, q);
      const int64_t end =
          strike.parameter % q.shape[2] * q.strides[2] + (q.shape[3] - 1) * q.strides[3];
      strike.launch(1, std::min(kChannels, q.shape[3]),
                    InnerRowSpoiled{static_cast<Format>(q.format), q.data, end, q.strides[3]});
    }
    strike.run();
  }

  __device__ void operator()(int64_t /*row*/, int64_t i) const {
    store_element(format, data, last - i * stride, 0);
  }

  Format format;
  void* data;
  int64_t last, stride;
};

}  // namespace attndiff::faults
