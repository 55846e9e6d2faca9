#pragma once

#include "harness/sweep/lanes.hpp"
#include "harness/sweep/plan.hpp"
#include "harness/sweep/session.hpp"

namespace attndiff {

/// Loads the plan's implementations, sweeps its cases into the session's folder, and returns the
/// exit code. With `fail_fast` it stops at the first result that would fail the run.
int run_plan(const Plan& plan, Spread spread, bool fail_fast, Session& session);

}  // namespace attndiff
