#pragma once

#include "kernels/faults/edits/indices.hpp"

namespace attndiff::faults {

struct CsrStartsSwapped {
  static constexpr Fault kFault{
      .name = "csr-starts-swapped",
      .kind = "engines' forms",
      .summary = "a sequence's pages are counted from where the one before it starts",
      .operators = "attention",
      .probe = {.axes = "layout=paged batch=3 page_index=csr"},
  };

  static void inflict(Strike& strike) {
    edit_indices(strike, "kv_indptr", CsrStartsSwapped{});
    strike.run();
  }

  __device__ int64_t operator()(const Indices& from, int64_t row, int64_t /*column*/) const {
    return from.at(row > 0 ? row - 1 : 0);
  }
};

}  // namespace attndiff::faults
