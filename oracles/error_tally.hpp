#pragma once

#include <cstdint>
#include <span>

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

  void add(const RowId& row, std::span<const float> actual, std::span<const double> truth,
           const RowBudget& budget);
  void merge(const ErrorTally& other);
  double rel_l2() const;
};

}  // namespace attndiff
