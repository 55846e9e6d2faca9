#pragma once

#include "harness/explain/hypotheses/model.hpp"
#include "harness/explain/hypotheses/tiles/tiling.hpp"

namespace attndiff::explain {

inline Guesses for_each_tiling(bool applies, const std::string& text,
                               void (*alter)(Model&, Tiling)) {
  Guesses guesses;
  if (!applies) return guesses;
  for (const Tiling tiling : common_tilings())
    guesses.push_back(altered(text + tiling.text(), [=](Model& m) { alter(m, tiling); }));
  return guesses;
}

/// Makes a row NaN if `is_fatal` holds for the keys of any of its splits.
inline void spoil_by_split(Model& m, Tiling tiling,
                           std::function<bool(const RowId&, KeyRange)> is_fatal) {
  m.spoil([tiling, &s = m.sample, is_fatal = std::move(is_fatal)](const RowId& row) {
    const KeyRange visited = tiling.visited(s.problem, row);
    for (int64_t split = 0; split < s.splits; ++split) {
      if (is_fatal(row, tiling.share(visited, split, s.splits))) return true;
    }
    return false;
  });
}

}  // namespace attndiff::explain
