#pragma once

#include <cmath>

#include "harness/explain/hypotheses/model.hpp"
#include "harness/explain/hypotheses/tiles/tiling.hpp"

namespace attndiff::explain {

inline Guesses unmasked_tail(const Sample& s, size_t row) {
  Guesses guesses;
  for (const Tiling tiling : common_tilings()) {
    if (tiling.queries != Tiling::kAllQueries || !is_finite_row(s, row)) continue;
    guesses.push_back(altered(
        "the padding of the last tile scores 0, not -inf" + tiling.text(), [tiling](Model& m) {
          m.add_empty_key([tiling, &truth = m.sample.problem](const RowId& id) {
            const int64_t length = truth.sequences[id.sequence].kv;
            return truth.keys_of(id).end < length ? kHiddenScore
                                                  : std::log(tiling.rounded_up(length) - length);
          });
        }));
  }
  return guesses;
}

inline constexpr Hypothesis kUnmaskedTail{"unmasked-tail", unmasked_tail};

}  // namespace attndiff::explain
