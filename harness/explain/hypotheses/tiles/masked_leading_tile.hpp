#pragma once

#include "harness/explain/hypotheses/tiles/seen_keys.hpp"
#include "harness/explain/hypotheses/tiles/tile_guesses.hpp"
#include "harness/explain/hypotheses/tiles/tiling.hpp"

namespace attndiff::explain {

inline Guesses masked_leading_tile(const Sample& s, size_t row) {
  return for_each_tiling(
      !is_finite_row(s, row),
      "a row whose first tile is wholly hidden is rescaled by exp(-inf - -inf)",
      [](Model& m, Tiling tiling) {
        spoil_by_split(m, tiling,
                       [tiling, &truth = m.sample.problem](const RowId& id, KeyRange keys) {
                         return keys.count() > 0 &&
                                !sees_any_key(truth, id, {keys.first, keys.first + tiling.keys});
                       });
      });
}

inline constexpr Hypothesis kMaskedLeadingTile{"masked-leading-tile", masked_leading_tile};

}  // namespace attndiff::explain
