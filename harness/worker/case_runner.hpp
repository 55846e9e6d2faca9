#pragma once

#include "harness/worker/rig.hpp"

namespace attndiff {

/// Has `run_calls` exercise the request's rigs, and turns whatever ends that early into a status.
RunReply run_case(Bench& bench, const RunRequest& request, void (*run_calls)(const Job&));

}  // namespace attndiff
