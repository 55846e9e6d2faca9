#pragma once

#include "kernels/faults/edits/lengths.hpp"

namespace attndiff::faults {

struct EmptySequenceEndsBatch {
  static constexpr Fault kFault{
      .name = "empty-sequence-ends-batch",
      .kind = "engines' forms",
      .summary = "the sequence after one with no key is skipped too",
      .operators = "attention",
      .probe = {.axes = "layout=paged batch=3 lengths=with-empty"},
  };

  static void inflict(Strike& strike) {
    edit_lengths(strike, EmptySequenceEndsBatch{});
    strike.run();
  }

  __device__ int64_t operator()(const Indices& from, int64_t row, int64_t /*column*/) const {
    return row > 0 && from.at(row - 1) == 0 ? 0 : from.at(row);
  }
};

}  // namespace attndiff::faults
