#pragma once

#include "harness/worker/bench.hpp"

namespace attndiff {

/// Runs what the request asks of a sparse case. Throws RunFailure.
void run_sparse(Bench& bench, const Case& c, const RunRequest& request, RunReply& reply);

}  // namespace attndiff
