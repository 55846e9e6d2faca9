#pragma once

#include <map>

#include "harness/explain/hypotheses/tiles/seen_keys.hpp"
#include "harness/explain/hypotheses/tiles/tile_guesses.hpp"
#include "harness/explain/hypotheses/tiles/tiling.hpp"

namespace attndiff::explain {

inline Guesses finite_mask_constant(const Sample& s, size_t row) {
  return for_each_tiling(
      s.truth.stats[row].visible_keys == 0,
      "hidden keys get a finite score, so a row that sees no key is the mean of V",
      [](Model& m, Tiling tiling) {
        const Problem& truth = m.sample.problem;
        std::map<RowId, KeyRange> averaged;
        for (const RowId& id : m.rows) {
          if (truth.sinks.empty() && !sees_any_key(truth, id, truth.keys_of(id)))
            averaged[id] = tiling.visited(truth, id);
        }
        m.open_mask();
        m.rescore([averaged, &truth](const RowId& id, int64_t key, double score) {
          const auto found = averaged.find(id);
          if (found == averaged.end()) return sees_key(truth, id, key) ? score : kHiddenScore;
          return key >= found->second.first && key < found->second.end ? 0 : kHiddenScore;
        });
        m.drop_telescope_budget();
      });
}

inline constexpr Hypothesis kFiniteMaskConstant{"finite-mask-constant", finite_mask_constant};

}  // namespace attndiff::explain
