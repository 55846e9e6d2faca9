#pragma once

#include <optional>

#include "harness/explain/explanation.hpp"

namespace attndiff::explain {

struct RowOfCall {
  int64_t problem_index;
  RowId row;
};

/// The row of a dense case's smallest failure that is furthest over budget, whether it is wrong or
/// only drifts. Nothing if none is.
std::optional<RowOfCall> find_worst_row(const Explanation& explanation,
                                        Implementation& implementation);

}  // namespace attndiff::explain
