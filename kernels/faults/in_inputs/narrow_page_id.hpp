#pragma once

#include "kernels/faults/edits/indices.hpp"

namespace attndiff::faults {

struct NarrowPageId {
  static constexpr Fault kFault{
      .name = "narrow-page-id",
      .kind = "narrow page id",
      .summary = "page ids keep only their low 16 bits",
      .operators = "attention",
      .parameter = {"bits", "in a page id", 16, {1, 30}},
      .probe = {.axes = "layout=paged first_page=64k",
                .small_axes = "first_page=256",
                .small_options = "bits=8"},
  };

  static void inflict(Strike& strike) {
    edit_indices(strike, "page_table", NarrowPageId{strike.parameter});
    strike.run();
  }

  __device__ int64_t operator()(const Indices& from, int64_t row, int64_t column) const {
    return from.at(row, column) & ((int64_t{1} << bits) - 1);
  }

  int64_t bits;
};

}  // namespace attndiff::faults
