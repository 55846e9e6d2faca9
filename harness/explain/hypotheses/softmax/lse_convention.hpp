#pragma once

#include <cmath>
#include <numbers>

#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

inline Guesses lse_convention(const Sample& s, size_t row) {
  if (s.output_ratios[row] > 1) return {};
  const auto converted = [](const char* text, double (*convert)(const RowStats&)) {
    return Guess{text, [convert](const Sample& sample, RowIndices rows) {
                   Prediction prediction = true_rows(sample, rows);
                   for (RowStats& stats : prediction.truth.stats)
                     stats.log_sum_exp = convert(stats);
                   return prediction;
                 }};
  };
  return {converted("the log-sum-exp is in base 2",
                    [](const RowStats& r) { return r.log_sum_exp * std::numbers::log2e; }),
          converted("the log-sum-exp leaves out the sink",
                    [](const RowStats& r) { return r.log_sum_exp + std::log1p(-r.sink_share); }),
          converted("the log-sum-exp of a row that sees no key is +inf", [](const RowStats& r) {
            return r.log_sum_exp == kHiddenScore ? HUGE_VAL : r.log_sum_exp;
          })};
}

inline constexpr Hypothesis kLseConvention{"lse-convention", lse_convention};

}  // namespace attndiff::explain
