// What counts as a change to one result. docs/gate.md states the same rules for users.
#pragma once

#include <optional>
#include <vector>

#include "reports/comparison.hpp"

namespace attndiff {

/// A new failure, a known failure, a fix or lost coverage. Either result may be null, but not both.
std::optional<Finding> verdict_change(const Result* before, const Result* after,
                                      const FailurePolicy& policy);

/// Error grown, bits changed and slower, between two results of one case.
std::vector<Finding> measured_changes(const Result& before, const Result& after,
                                      const FailurePolicy& policy);

}  // namespace attndiff
