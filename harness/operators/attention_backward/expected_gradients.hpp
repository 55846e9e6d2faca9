#pragma once

#include "harness/operators/expected_rows.hpp"
#include "oracles/attention_backward/gradient_oracle.hpp"

namespace attndiff {

/// Sorts the truth of those rows by gradient, and finds them in the case's tensors. The problem is
/// the case's own, or its other contents.
std::vector<ExpectedRows> expected_gradients(const Case& c, const Problem& problem,
                                             std::span<const RowId> rows,
                                             const GradientTruth& truth);

}  // namespace attndiff
