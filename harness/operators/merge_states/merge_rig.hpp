#pragma once

#include "harness/worker/rig.hpp"

namespace attndiff {

void run_merge(const Job& job);

}  // namespace attndiff
