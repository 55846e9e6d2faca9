#include "oracles/error_tally.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "oracles/nan_rule.hpp"

namespace attndiff {

void RowSpan::merge(const RowSpan& other) {
  if (other.count == 0) return;
  if (count == 0) {
    *this = other;
    return;
  }
  count += other.count;
  for (const auto coordinate : {&RowId::sequence, &RowId::head, &RowId::query}) {
    least.*coordinate = std::min(least.*coordinate, other.least.*coordinate);
    most.*coordinate = std::max(most.*coordinate, other.most.*coordinate);
  }
}

std::string RowSpan::place_text() const {
  const auto part = [&](const char* one, const char* several, int64_t RowId::*coordinate) {
    const std::string first = std::to_string(least.*coordinate);
    return least.*coordinate == most.*coordinate
               ? one + first
               : several + first + ".." + std::to_string(most.*coordinate);
  };
  return part("sequence ", "sequences ", &RowId::sequence) +
         part(", head ", ", heads ", &RowId::head) + part(", query ", ", queries ", &RowId::query);
}

void ErrorTally::add(const RowId& row, std::span<const float> actual, std::span<const double> truth,
                     const RowBudget& budget) {
  ErrorTally one;
  for (size_t c = 0; c < truth.size(); ++c) {
    one.squared_error += (actual[c] - truth[c]) * (actual[c] - truth[c]);
    one.squared_truth += truth[c] * truth[c];
  }
  if (std::isnan(one.squared_error)) one.squared_error = std::numeric_limits<double>::infinity();
  const double error = std::sqrt(one.squared_error);
  one.rows = 1;
  one.worst_row = row;
  one.budget_ratio = error / budget.rounding;
  one.drift_ratio = error / (budget.rounding + budget.drift);
  // A true row that the dtype cannot hold has no meaningful relative error, unless it is wrong.
  const double norm = std::sqrt(one.squared_truth);
  if (norm > budget.floor || one.budget_ratio > 1)
    one.worst_row_rel_l2 = error / std::max(norm, budget.floor);
  if (one.budget_ratio > 1) one.over_budget.add(row);
  merge(one);
}

void ErrorTally::add_lse(const RowId& row, float actual, double truth, const RowBudget& budget) {
  const double error = actual == truth ? 0 : std::abs(actual - truth);
  const double ratio =
      std::isnan(error) ? std::numeric_limits<double>::infinity() : error / budget.lse;
  lse_ratio = std::max(lse_ratio, ratio);
  if (ratio > 1) lse_over_budget.add(row);
}

void ErrorTally::judge(const Problem& problem, const RowId& row, std::span<const float> actual,
                       std::span<const double> truth, const RowStats& stats, const Method& method) {
  const auto is_nan = [](float value) { return std::isnan(value); };
  std::vector<float> mended;
  if (nan_rule(problem, row) != NanRule::forbidden && std::ranges::any_of(actual, is_nan)) {
    if (problem.nan->role != Role::v || std::ranges::all_of(actual.first(truth.size()), is_nan)) {
      if (rows++ == 0) worst_row = row;
      return;
    }
    // A NaN in V spoils one channel, and the others must still be right.
    mended.assign(actual.begin(), actual.end());
    for (size_t c = 0; c < mended.size(); ++c) {
      if (is_nan(mended[c]))
        mended[c] = static_cast<float>(c < truth.size() ? truth[c] : stats.log_sum_exp);
    }
    actual = mended;
  }
  const RowBudget budget = row_budget(problem, stats, method);
  add(row, actual, truth, budget);
  if (actual.size() > truth.size()) add_lse(row, actual.back(), stats.log_sum_exp, budget);
}

void ErrorTally::merge(const ErrorTally& other) {
  if (rows == 0 || other.budget_ratio > budget_ratio) {
    budget_ratio = other.budget_ratio;
    worst_row = other.worst_row;
  }
  rows += other.rows;
  squared_error += other.squared_error;
  squared_truth += other.squared_truth;
  drift_ratio = std::max(drift_ratio, other.drift_ratio);
  worst_row_rel_l2 = std::max(worst_row_rel_l2, other.worst_row_rel_l2);
  over_budget.merge(other.over_budget);
  lse_ratio = std::max(lse_ratio, other.lse_ratio);
  lse_over_budget.merge(other.lse_over_budget);
}

double ErrorTally::rel_l2() const {
  return squared_error == 0 ? 0 : std::sqrt(squared_error / squared_truth);
}

}  // namespace attndiff
