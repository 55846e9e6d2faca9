#pragma once

#include <cmath>

#include "harness/explain/hypotheses/tiles/seen_keys.hpp"
#include "harness/explain/hypotheses/tiles/tile_guesses.hpp"
#include "harness/explain/hypotheses/tiles/tiling.hpp"

namespace attndiff::explain {

inline Guesses cap_after_mask(const Sample& s, size_t /*row*/) {
  return for_each_tiling(
      s.problem.softcap > 0, "the softcap comes after the mask, so hidden keys score -cap",
      [](Model& m, Tiling tiling) {
        const Problem& truth = m.sample.problem;
        if (truth.softcap == 0) return;
        m.open_mask();
        m.rescore([tiling, &truth](const RowId& row, int64_t key, double score) {
          if (sees_key(truth, row, key)) return score;
          const KeyRange visited = tiling.visited(truth, row);
          return key >= visited.first && key < visited.end ? -truth.softcap : kHiddenScore;
        });
        m.add_empty_key([tiling, &truth](const RowId& row) {
          const KeyRange padding{truth.sequences[row.sequence].kv, tiling.visited(truth, row).end};
          return std::log(padding.count()) - truth.softcap;
        });
        m.drop_telescope_budget();
      });
}

inline constexpr Hypothesis kCapAfterMask{"cap-after-mask", cap_after_mask};

}  // namespace attndiff::explain
