#pragma once

#include "harness/worker/check_info.hpp"
#include "harness/worker/rig.hpp"

namespace attndiff {

inline constexpr CheckInfo kPaddingGradientCheck{
    "padding_gradients", "padding that is taken for tokens, or stores past a sequence's length"};

void run_backward(const Job& job);

}  // namespace attndiff
