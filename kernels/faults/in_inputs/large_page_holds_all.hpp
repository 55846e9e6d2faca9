#pragma once

#include "kernels/faults/edits/indices.hpp"

namespace attndiff::faults {

struct LargePageHoldsAll {
  static constexpr Fault kFault{
      .name = "large-page-holds-all",
      .kind = "engines' forms",
      .summary = "a page of more than 256 keys is taken to hold the whole sequence",
      .operators = "attention",
      .probe = {.axes = "layout=paged page_size=272", .least_keys = 512},
  };

  static void inflict(Strike& strike) {
    if (strike.call.tensor("k")->shape[2] > 256)
      edit_indices(strike, "page_table", LargePageHoldsAll{});
    strike.run();
  }

  __device__ int64_t operator()(const Indices& from, int64_t row, int64_t /*column*/) const {
    return from.at(row, 0);
  }
};

}  // namespace attndiff::faults
