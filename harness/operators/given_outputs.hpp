#pragma once

#include "harness/operators/reference.hpp"

namespace attndiff {

/// A call that somebody else has made, on inputs of their own.
struct GivenOutputs {
  Problem problem;
  InputSource inputs;
  std::function<void(const RowId& row, std::span<float> channels)> read_row;
  /// Each output is judged in the share that this is of the forward pass's rows.
  int64_t forward_rows = 0;
  Rounding rounding;
};

struct GivenFindings {
  Findings judged;
  RowSpan not_finite;  // of all rows
};

}  // namespace attndiff
