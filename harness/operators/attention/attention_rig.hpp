#pragma once

#include "harness/worker/rig.hpp"

namespace attndiff {

/// It refers to the case and the problem.
std::unique_ptr<Rig> attention_rig(Bench& bench, const Case& c, const Problem& problem);

void run_attention(const Job& job);

}  // namespace attndiff
