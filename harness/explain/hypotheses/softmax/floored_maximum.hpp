#pragma once

#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

inline Guesses floored_maximum(const Sample& s, size_t row) {
  // Below this, exp() is zero in fp32.
  constexpr double kUnderflow = -104;
  return guess_if(
      is_zero_row(s, row),
      "the running maximum starts at 0 or thereabouts, so a row of very low scores underflows",
      [](Model& m) {
        m.rescore([](const RowId&, int64_t, double score) {
          return score < kUnderflow ? kHiddenScore : score;
        });
      });
}

inline constexpr Hypothesis kFlooredMaximum{.name = "floored-maximum",
                                            .propose = floored_maximum,
                                            .refines = "rows-zero keys-lost pool-size-wrapped"};

}  // namespace attndiff::explain
