#pragma once

#include <algorithm>
#include <map>

#include "harness/explain/hypotheses/key_ranges.hpp"
#include "harness/explain/hypotheses/tiles/tile_guesses.hpp"
#include "harness/explain/hypotheses/tiles/tiling.hpp"

namespace attndiff::explain {

/// For each split, where it starts and how far its largest logit is below the row's.
inline std::map<int64_t, double> split_shortfalls(const Sample& s, const RowId& row,
                                                  Tiling tiling) {
  const RowKeys keys = keys_seen(Model(s, {row}));
  std::map<int64_t, double> shortfalls;
  double top = s.problem.sink_of(row.head);
  for (const double score : keys.scores) top = std::max(top, score);
  for (int64_t split = 0; split < s.splits; ++split) {
    const KeyRange share = tiling.share(tiling.visited(s.problem, row), split, s.splits);
    double largest = kHiddenScore;
    for (int64_t j = std::max<int64_t>(0, share.first - keys.first);
         j < std::min(std::ssize(keys.scores), share.end - keys.first); ++j)
      largest = std::max(largest, keys.scores[j]);
    if (largest != kHiddenScore) shortfalls[share.first] = top - largest;
  }
  return shortfalls;
}

inline Guesses merge_without_rescale(const Sample& s, size_t row) {
  return for_each_tiling(
      s.splits > 1 && is_finite_row(s, row), "the splits are added with no regard to their maxima",
      [](Model& m, Tiling tiling) {
        if (m.sample.splits == 1) return;
        std::map<RowId, std::map<int64_t, double>> shortfalls;
        for (const RowId& id : m.rows) shortfalls[id] = split_shortfalls(m.sample, id, tiling);
        m.rescore([shortfalls](const RowId& id, int64_t key, double score) {
          return score == kHiddenScore
                     ? score
                     : score + std::prev(shortfalls.at(id).upper_bound(key))->second;
        });
        m.drop_telescope_budget();
      });
}

inline constexpr Hypothesis kMergeWithoutRescale{"merge-without-rescale", merge_without_rescale};

}  // namespace attndiff::explain
