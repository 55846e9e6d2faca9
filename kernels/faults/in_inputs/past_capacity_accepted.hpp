#pragma once

#include "kernels/faults/edits/indices.hpp"

namespace attndiff::faults {

struct PastCapacityAccepted {
  static constexpr Fault kFault{
      .name = "past-capacity-accepted",
      .kind = "missing validation",
      .summary = "a length past the page table's capacity reads on into the table's next row",
      .operators = "cached_attention",
      .probe = {.axes = "heads=1 window=16 prompt_window=$more layout=paged refuse=past-capacity"},
  };

  static void inflict(Strike& strike) {
    if (const attndiff_tensor* table = strike.call.tensor("page_table")) {
      const int64_t pages =
          ceil_div(strike.call.integer("total_len"), strike.call.tensor("k")->shape[2]);
      if (pages > table->shape[1])
        edit_indices(strike, "page_table", PastCapacityAccepted{}, pages - table->shape[1]);
    }
    strike.run();
  }

  /// The last row runs on into the first, so that every page named is in the pool.
  __device__ int64_t operator()(const Indices& from, int64_t row, int64_t column) const {
    return from.at((row + column / from.columns) % from.rows, column % from.columns);
  }
};

}  // namespace attndiff::faults
