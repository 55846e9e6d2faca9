#pragma once

#include "harness/worker/check_info.hpp"
#include "harness/worker/rig.hpp"

namespace attndiff {

inline constexpr CheckInfo kRefusalCheck{
    "refusal", "the checks on lengths, which must come before the append"};

/// A step is judged on the cache that the implementation itself built in the steps before it.
void run_step_on_cache(const Job& job);

}  // namespace attndiff
