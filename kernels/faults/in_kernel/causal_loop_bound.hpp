#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct CausalLoopBound {
  static constexpr Fault kFault{
      .name = "causal-loop-bound",
      .kind = "wrong causal loop bound",
      .summary = "the last tile of keys is that of the first row in a tile of queries",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = {.axes = "q_len=2", .extra_keys = 1},
  };

  ATTNDIFF_HOST_DEVICE static void at(step::QueryTile& tile) { tile.last = tile.first; }
};

}  // namespace attndiff::faults
