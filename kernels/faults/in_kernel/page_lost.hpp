#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct PageLost {
  static constexpr Fault kFault{
      .name = "page-lost",
      .kind = "small losses",
      .summary = "one page is left out; 16 keys in a cache with no pages",
      .operators = "attention",
      .in_faulty_kernel = true,
      .parameter = any_place("page", "which, modulo their number", 2),
      .probe = {.axes = "layout=paged"},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Score& score) {
    const Row& row = score.row;
    const int64_t size = row.args.page_table.data != nullptr ? row.args.page_size : 16;
    if (score.key / size == row.parameter % ceil_div(row.keys.length, size))
      score.value = -INFINITY;
  }
};

}  // namespace attndiff::faults
