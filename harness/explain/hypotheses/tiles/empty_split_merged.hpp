#pragma once

#include "harness/explain/hypotheses/tiles/tile_guesses.hpp"
#include "harness/explain/hypotheses/tiles/tiling.hpp"

namespace attndiff::explain {

inline Guesses empty_split_merged(const Sample& s, size_t row) {
  return for_each_tiling(
      !is_finite_row(s, row) && s.splits > 1,
      "a split that has no keys is merged, with whatever its scratch space holds",
      [](Model& m, Tiling tiling) {
        spoil_by_split(m, tiling, [](const RowId&, KeyRange keys) { return keys.count() == 0; });
      });
}

inline constexpr Hypothesis kEmptySplitMerged{.name = "empty-split-merged",
                                              .propose = empty_split_merged,
                                              .refines = "workspace-read-unwritten"};

}  // namespace attndiff::explain
