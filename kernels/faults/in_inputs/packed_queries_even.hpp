#pragma once

#include "kernels/faults/edits/indices.hpp"

namespace attndiff::faults {

struct PackedQueriesEven {
  static constexpr Fault kFault{
      .name = "packed-queries-even",
      .kind = "engines' forms",
      .summary = "packed queries are taken to be as many in each sequence",
      .operators = "attention",
      .probe = {.axes = "layout=paged batch=3 packed_q=true q_len=9 lengths=mixed"},
  };

  static void inflict(Strike& strike) {
    if (strike.call.integer("packed_q") != 0)
      edit_indices(strike, "cu_seqlens_q", PackedQueriesEven{});
    strike.run();
  }

  __device__ int64_t operator()(const Indices& from, int64_t row, int64_t /*column*/) const {
    return from.at(from.rows - 1) * row / (from.rows - 1);
  }
};

}  // namespace attndiff::faults
