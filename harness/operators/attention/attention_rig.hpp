#pragma once

#include "harness/worker/rig.hpp"

namespace attndiff {

void run_attention(const Job& job);

}  // namespace attndiff
