#pragma once

#include "kernels/faults/faulty_kernel/steps.hpp"

namespace attndiff::faults {

struct StaleKTile {
  static constexpr Fault kFault{
      .name = "stale-k-tile",
      .kind = "small losses",
      .summary = "one tile of K still holds the tile before it",
      .operators = "attention",
      .in_faulty_kernel = true,
      .parameter = any_place("tile", "which, counted from the second", 0),
  };

  ATTNDIFF_HOST_DEVICE static void at(step::Lookup& lookup) {
    if (!lookup.is_v && lookup.row.is_in_later_tile(lookup.key, lookup.row.parameter))
      lookup.key -= kTileKeys;
  }
};

}  // namespace attndiff::faults
