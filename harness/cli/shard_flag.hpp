#pragma once

#include "harness/cli/plan.hpp"

namespace attndiff {

/// Cuts the plan down to the part that --shard names. Throws InputError.
void keep_shard(const Arguments& arguments, Plan& plan);

}  // namespace attndiff
