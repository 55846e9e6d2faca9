#pragma once

#include "kernels/faults/edits/indices.hpp"

namespace attndiff::faults {

struct StalePageIndex {
  static constexpr Fault kFault{
      .name = "stale-page-index",
      .kind = "stale page index",
      .summary = "each step of several pages reads its first page again and again",
      .operators = "attention",
      .parameter = {"span", "pages in a step", 2, {2, 1024}, {2, 8}},
      .probe = {.axes = "layout=paged"},
  };

  static void inflict(Strike& strike) {
    edit_indices(strike, "page_table", StalePageIndex{strike.parameter});
    strike.run();
  }

  __device__ int64_t operator()(const Indices& from, int64_t row, int64_t column) const {
    return from.at(row, column - column % span);
  }

  int64_t span;
};

}  // namespace attndiff::faults
