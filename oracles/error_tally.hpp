#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <string>

#include "cases/problem.hpp"
#include "oracles/budget.hpp"

namespace attndiff {

/// How many rows have some fault, and the box that holds those of the first output with any.
struct RowSpan {
  int64_t count = 0;
  RowId least;  // each coordinate alone
  RowId most;
  uint64_t later_outputs = 0;  // a bit for each other Output

  constexpr void add(const RowId& row) { merge({1, row, row}); }
  constexpr void merge(const RowSpan& other) {
    if (other.count == 0) return;
    if (count == 0) {
      *this = other;
      return;
    }
    count += other.count;
    later_outputs |= other.later_outputs;
    if (other.least.output != least.output) {
      later_outputs |= 1U << static_cast<int>(std::max(least.output, other.least.output));
      if (other.least.output > least.output) return;
      least = other.least;
      most = other.most;
    }
    least = {std::min(least.sequence, other.least.sequence), std::min(least.head, other.least.head),
             std::min(least.query, other.least.query), least.output};
    most = {std::max(most.sequence, other.most.sequence), std::max(most.head, other.most.head),
            std::max(most.query, other.most.query), least.output};
  }
  /// "sequence 0, heads 0..3, query 521", or "dk, sequence 0, head 1, keys 0..63; also in dv"
  std::string place_text() const;
};

/// Infinite unless both are finite, so that a fault in the truth or its budget passes no row.
ATTNDIFF_HOST_DEVICE inline double share_of(double error, double budget) {
  return std::isfinite(error) && std::isfinite(budget) ? error / budget
                                                       : std::numeric_limits<double>::infinity();
}

/// The errors of a set of rows. A row that is not finite errs infinitely.
struct ErrorTally {
  int64_t rows = 0;
  double squared_error = 0;
  double squared_truth = 0;
  double budget_ratio = 0;  // of the worst row
  double drift_ratio = 0;   // the worst error over budget plus drift
  double worst_row_rel_l2 = 0;
  RowId worst_row;  // by budget_ratio
  RowSpan over_budget;
  double lse_ratio =
      -1;  // the worst log-sum-exp's error over its budget; negative if none was checked
  RowId worst_lse_row;
  RowSpan lse_over_budget;
  /// The rows whose truth is not zero, and those of them in which zeros would not be wrong.
  int64_t nonzero_rows = 0;
  int64_t blind_rows = 0;
  int64_t screened_rows = 0;  // those that a screen cleared, with no fp64

  /// With the log-sum-exp, at which `actual` ends if it is longer than `truth`. A row that holds a
  /// NaN by right is counted, and has no error but in the channels that a NaN in V spares.
  void judge(const Problem& problem, const RowId& row, std::span<const float> actual,
             std::span<const double> truth, RowStats stats, const Method& method);
  double rel_l2() const;

  ATTNDIFF_HOST_DEVICE void add_squares(const RowId& row, double of_error, double of_truth,
                                        const RowBudget& budget) {
    ErrorTally one;
    one.squared_error = std::isnan(of_error) ? std::numeric_limits<double>::infinity() : of_error;
    one.squared_truth = of_truth;
    const double error = std::sqrt(one.squared_error);
    one.rows = 1;
    one.worst_row = row;
    one.budget_ratio = share_of(error, budget.rounding);
    one.drift_ratio = share_of(error, budget.rounding + budget.drift);
    // A true row that the dtype cannot hold has no meaningful relative error, unless it is wrong.
    const double norm = std::sqrt(of_truth);
    if (norm > budget.floor || one.budget_ratio > 1)
      one.worst_row_rel_l2 = error / std::max(norm, budget.floor);
    if (one.budget_ratio > 1) one.over_budget.add(row);
    const bool is_nonzero = norm > budget.negligible;
    one.nonzero_rows = is_nonzero ? 1 : 0;
    one.blind_rows = is_nonzero && norm <= budget.rounding + budget.drift ? 1 : 0;
    merge(one);
  }

  ATTNDIFF_HOST_DEVICE void add_lse(const RowId& row, float actual, double truth,
                                    const RowBudget& budget) {
    // A row that sees no key has minus infinity.
    const double ratio = share_of(actual == truth ? 0 : std::fabs(actual - truth), budget.lse);
    if (ratio > lse_ratio) {
      lse_ratio = ratio;
      worst_lse_row = row;
    }
    if (ratio > 1) lse_over_budget.add(row);
  }

  constexpr void merge(const ErrorTally& other) {
    if (rows == 0 || other.budget_ratio > budget_ratio) {
      budget_ratio = other.budget_ratio;
      worst_row = other.worst_row;
    }
    rows += other.rows;
    nonzero_rows += other.nonzero_rows;
    blind_rows += other.blind_rows;
    screened_rows += other.screened_rows;
    squared_error += other.squared_error;
    squared_truth += other.squared_truth;
    drift_ratio = std::max(drift_ratio, other.drift_ratio);
    worst_row_rel_l2 = std::max(worst_row_rel_l2, other.worst_row_rel_l2);
    over_budget.merge(other.over_budget);
    if (other.lse_ratio > lse_ratio) {
      lse_ratio = other.lse_ratio;
      worst_lse_row = other.worst_lse_row;
    }
    lse_over_budget.merge(other.lse_over_budget);
  }
};

/// Those of one of a call's several outputs.
struct OutputErrors {
  Output output = Output::out;
  ErrorTally errors{};
};

}  // namespace attndiff
