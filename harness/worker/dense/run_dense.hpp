// Each runs one problem of a case, fills in the reply, and throws RunFailure.
#pragma once

#include "harness/worker/bench.hpp"

namespace attndiff {

void run_attention(Bench& bench, const Case& c, const RunRequest& request, RunReply& reply);

/// A step is judged on the cache that the implementation itself built in the steps before it.
void run_cache_step(Bench& bench, const Case& c, const RunRequest& request, RunReply& reply);

}  // namespace attndiff
