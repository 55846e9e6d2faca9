#pragma once

#include "harness/explain/hypotheses/hypothesis.hpp"

namespace attndiff::explain {

/// How much of a specimen is reproduced within budget.
enum class Fit {
  none,
  by_row,   // each wrong row, but with numbers of its own
  partial,  // the wrong rows; it predicts errors in others, which are right
  full,
};

struct Match {
  Fit fit = Fit::none;
  /// One NaN is like any other, so an output of nothing else is no evidence.
  bool is_evidence = false;
};

/// Never by_row.
Match match_of(const Guess& guess, const Specimen& specimen);

/// Whether some of the wrong rows, evenly spaced, are each reproduced by a guess of their own.
bool fits_row_by_row(const Hypothesis& hypothesis, const Specimen& specimen, Guesses known);

}  // namespace attndiff::explain
