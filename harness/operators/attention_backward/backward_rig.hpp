#pragma once

#include "cases/attention_backward/backward_case.hpp"
#include "harness/worker/check_info.hpp"
#include "harness/worker/rig.hpp"

namespace attndiff {

inline constexpr CheckInfo kPaddingGradientCheck{
    "padding_gradients", "padding that is taken for tokens, or stores past a sequence's length"};

inline constexpr CheckInfo kZeroedCheck{
    kZeroedPromise, "stores that are skipped for padding, or for tiles that no query sees"};

void run_backward(const Job& job);

}  // namespace attndiff
