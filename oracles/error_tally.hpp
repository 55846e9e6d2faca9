#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "cases/problem.hpp"
#include "oracles/budget.hpp"

namespace attndiff {

/// How many rows have some fault, and the box that holds them.
struct RowSpan {
  int64_t count = 0;
  RowId least;  // each coordinate alone
  RowId most;

  void add(const RowId& row) { merge({1, row, row}); }
  void merge(const RowSpan& other);
  /// "sequence 0, heads 0..3, query 521"
  std::string place_text() const;
};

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
  RowSpan lse_over_budget;

  void add(const RowId& row, std::span<const float> actual, std::span<const double> truth,
           const RowBudget& budget);
  void add_lse(const RowId& row, float actual, double truth, const RowBudget& budget);
  /// Both of those. `actual` ends with the log-sum-exp if it is longer than `truth`. A row that
  /// holds a NaN by right is counted, and has no error but in the channels that a NaN in V spares.
  void judge(const Problem& problem, const RowId& row, std::span<const float> actual,
             std::span<const double> truth, const RowStats& stats, const Method& method);
  void merge(const ErrorTally& other);
  double rel_l2() const;
};

}  // namespace attndiff
