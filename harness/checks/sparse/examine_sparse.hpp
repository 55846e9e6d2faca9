#pragma once

#include "harness/checks/evidence.hpp"
#include "harness/checks/reference.hpp"

namespace attndiff {

/// Runs a sparse case through `run`, and judges what comes back.
Evidence examine_sparse(const Case& c, Rounding rounding, RowChoice rows, const RunInWorker& run);

}  // namespace attndiff
