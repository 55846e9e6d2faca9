#pragma once

#include "harness/search/bisection.hpp"
#include "harness/sweep/plan.hpp"
#include "harness/sweep/session.hpp"

namespace attndiff {

/// Loads the plan's implementations, searches the range for each on each of its cases, and returns
/// the exit code.
int bisect_plan(const Plan& plan, const SearchRange& range, const SearchOptions& options,
                Session& session);

}  // namespace attndiff
