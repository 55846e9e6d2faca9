#pragma once

#include "kernels/faults/edits/indices.hpp"

namespace attndiff::faults {

struct PageMisaddressed {
  static constexpr Fault kFault{
      .name = "page-misaddressed",
      .kind = "small losses",
      .summary = "one entry of the page table names the next one's page",
      .operators = "attention",
      .parameter = any_place("page", "which, modulo their number", 2),
      .probe = {.axes = "layout=paged"},
  };

  static void inflict(Strike& strike) {
    edit_indices(strike, "page_table", PageMisaddressed{strike.parameter});
    strike.run();
  }

  __device__ int64_t operator()(const Indices& from, int64_t row, int64_t column) const {
    return from.at(row, column == page % from.columns ? (column + 1) % from.columns : column);
  }

  int64_t page;
};

}  // namespace attndiff::faults
