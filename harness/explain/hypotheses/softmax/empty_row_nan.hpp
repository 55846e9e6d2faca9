#pragma once

#include <algorithm>

#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

inline Guesses empty_row_nan(const Sample& s, size_t row) {
  return guess_if(!is_finite_row(s, row), "a row that sees no key divides 0 by 0", [](Model& m) {
    m.finish = [](const RowId&, std::span<double> output, RowStats& stats) {
      if (stats.log_sum_exp == kHiddenScore) std::ranges::fill(output, kNotANumber);
    };
  });
}

inline constexpr Hypothesis kEmptyRowNan{"empty-row-nan", empty_row_nan};

}  // namespace attndiff::explain
