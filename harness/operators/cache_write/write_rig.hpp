#pragma once

#include "harness/worker/rig.hpp"

namespace attndiff {

void run_write(const Job& job);

}  // namespace attndiff
