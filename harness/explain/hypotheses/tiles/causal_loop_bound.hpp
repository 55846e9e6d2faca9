#pragma once

#include "harness/explain/hypotheses/tiles/tile_guesses.hpp"
#include "harness/explain/hypotheses/tiles/tiling.hpp"

namespace attndiff::explain {

inline Guesses causal_loop_bound(const Sample& s, size_t /*row*/) {
  return for_each_tiling(
      s.problem.longest().q > 1,
      "the last tile of keys is that of the first query in a tile, not of the last",
      [](Model& m, Tiling tiling) {
        m.rescore([tiling, &truth = m.sample.problem](const RowId& row, int64_t key, double score) {
          const KeyRange of_first =
              truth.keys_of({row.sequence, row.head, tiling.first_query(row)});
          return of_first.count() > 0 && key < tiling.rounded_up(of_first.end) ? score
                                                                               : kHiddenScore;
        });
      });
}

inline constexpr Hypothesis kCausalLoopBound{
    .name = "causal-loop-bound", .propose = causal_loop_bound, .refines = "keys-lost"};

}  // namespace attndiff::explain
