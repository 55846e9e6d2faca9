#pragma once

#include "kernels/faults/edits/indices.hpp"

namespace attndiff::faults {

struct PaddingReadAsKey {
  static constexpr Fault kFault{
      .name = "padding-read-as-key",
      .kind = "sparse: padding read",
      .summary = "an index of -1 is read as slot 0",
      .operators = "sparse_attention",
      .probe = {.axes = "top_k=128 holes=true"},
  };

  static void inflict(Strike& strike) {
    for (const char* name : {"indices", "window_indices"})
      edit_indices(strike, name, PaddingReadAsKey{});
    strike.run();
  }

  __device__ int64_t operator()(const Indices& from, int64_t row, int64_t column) const {
    return from.at(row, column) < 0 ? 0 : from.at(row, column);
  }
};

}  // namespace attndiff::faults
