#pragma once

#include "kernels/faults/edits/indices.hpp"

namespace attndiff::faults {

struct SkippedTokenWritten {
  static constexpr Fault kFault{
      .name = "skipped-token-written",
      .kind = "engines' forms",
      .summary = "a token whose slot is -1 is written to slot 0",
      .operators = "cache_write",
      .probe = {.axes = "padding=1"},
  };

  static void inflict(Strike& strike) {
    edit_indices(strike, "slot_mapping", SkippedTokenWritten{});
    strike.run();
  }

  __device__ int64_t operator()(const Indices& from, int64_t row, int64_t /*column*/) const {
    return from.at(row) < 0 ? 0 : from.at(row);
  }
};

}  // namespace attndiff::faults
