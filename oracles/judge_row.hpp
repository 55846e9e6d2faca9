#pragma once

#include "cases/inputs/from_file.hpp"
#include "oracles/budget_terms.hpp"
#include "oracles/error_tally.hpp"
#include "oracles/nan_rule.hpp"

namespace attndiff {

/// A row of a kernel's output, where it lies.
struct OutputRow {
  Format format;
  const void* elements;
  const float* lse;  // null unless the case asks for it
  float scale = 1;
};

/// ErrorTally::judge(), for device code too. `truth[c]` is a true channel, and the norm of those
/// goes into `stats`.
template <typename Channels>
ATTNDIFF_HOST_DEVICE void judge_row(const ProblemView& problem, const RowId& row, OutputRow actual,
                                    const Channels& truth, RowStats& stats, const Method& method,
                                    ErrorTally& tally) {
  const auto channels = static_cast<int32_t>(problem.v_head_dim);
  const bool may_hold_nan = nan_rule(problem, row) != NanRule::forbidden;
  double squared_error = 0;
  double squared_truth = 0;
  int32_t nans = 0;
  for (int32_t c = 0; c < channels; ++c) {
    const double expected = truth[c];
    const double value = actual.scale * stored_value(actual.format, actual.elements, c);
    const bool excused = may_hold_nan && std::isnan(value);
    nans += excused ? 1 : 0;
    squared_error += excused ? 0 : (value - expected) * (value - expected);
    squared_truth += expected * expected;
  }
  const bool lse_excused = may_hold_nan && actual.lse != nullptr && std::isnan(*actual.lse);
  // A NaN in V spoils one channel, and the others must still be right.
  if ((nans > 0 || lse_excused) && (problem.nan->role != Role::v || nans == channels)) {
    if (tally.rows++ == 0) tally.worst_row = row;
    return;
  }
  stats.output_norm = std::sqrt(squared_truth);
  const RowBudget budget = summed_budget(problem, stats, method);
  tally.add_squares(row, squared_error, squared_truth, budget);
  if (actual.lse != nullptr) {
    tally.add_lse(row, lse_excused ? static_cast<float>(stats.log_sum_exp) : *actual.lse,
                  stats.log_sum_exp, budget);
  }
}

}  // namespace attndiff
