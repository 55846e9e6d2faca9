#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct DropoutKeyTilesAlike {
  static constexpr Fault kFault{
      .name = "dropout-key-tiles-alike",
      .kind = "dropout",
      .summary = "every tile of keys has the dropout mask of the first",
      .operators = "attention",
      .in_faulty_kernel = true,
      .probe = kDropoutProbe,
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Drop& drop) { drop.key %= kTileKeys; }
};

}  // namespace attndiff::faults
