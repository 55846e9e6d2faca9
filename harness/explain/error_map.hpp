#pragma once

#include <string>
#include <vector>

#include "harness/explain/sample.hpp"
#include "harness/operators/inspection.hpp"

namespace attndiff::explain {

/// Along one dimension: the indices that hold an error, in rising order, and how many were seen.
struct Spread {
  std::vector<int64_t> wrong;
  int64_t checked = 0;

  /// "all 4", or "0..2, 7 (4 of 16)".
  std::string text() const;
};

/// Where in one call's output the error sits.
struct ErrorMap {
  Case axes;
  std::string step;  // empty for one call
  Output output = Output::out;
  int64_t rows_total = 0;
  int64_t rows_checked = 0;
  int64_t rows_wrong = 0;
  int64_t not_finite = 0;  // of the wrong rows, as are the next two
  int64_t zero = 0;
  int64_t lse_only = 0;
  Spread sequences{};
  Spread heads{};
  Spread queries{};   // or keys, as the output goes
  Spread channels{};  // none is checked if every error is too near the budget to place
};

ErrorMap map_errors(const Sample& sample);
ErrorMap map_errors(const Case& c, const InspectedOutput& output);

}  // namespace attndiff::explain
