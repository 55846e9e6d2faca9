#pragma once

#include "harness/worker/bench.hpp"

namespace attndiff {

/// Runs what the request asks, of any operator. A failure becomes the reply's status.
RunReply run_case(Bench& bench, const RunRequest& request);

}  // namespace attndiff
