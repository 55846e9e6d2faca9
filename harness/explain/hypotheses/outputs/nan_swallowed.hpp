#pragma once

#include <algorithm>

#include "harness/explain/hypotheses/outputs/edited_rows.hpp"
#include "oracles/nan_rule.hpp"

namespace attndiff::explain {

inline Guesses nan_swallowed(const Sample& s, size_t /*row*/) {
  if (!s.problem.nan) return {};
  return {edited("a row that reads a NaN is written as zeros",
                 [](const Sample& sample, size_t row, std::span<double> output, RowStats&) {
                   const NanRule rule = nan_rule(sample.problem, sample.rows[row]);
                   if (rule == NanRule::required ||
                       (rule == NanRule::allowed && is_zero_row(sample, row)))
                     std::ranges::fill(output, 0);
                   return false;
                 })};
}

inline constexpr Hypothesis kNanSwallowed{
    .name = "nan-swallowed", .propose = nan_swallowed, .refines = "rows-zero keys-lost"};

}  // namespace attndiff::explain
