#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct DropoutQueryTilesAlike {
  static constexpr Fault kFault{
      .name = "dropout-query-tiles-alike",
      .kind = "dropout",
      .summary = "every tile of queries has the dropout mask of the first",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = kDropoutProbe,
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Drop& drop) { drop.token %= kTileQueries; }
};

}  // namespace attndiff::faults
