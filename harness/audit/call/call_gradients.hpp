#pragma once

#include "harness/audit/call/call_verdict.hpp"

namespace attndiff::audit {

/// Judges the share of each gradient in a backward call that `forward_rows` is of its output. Any
/// input that holds NaN or infinity makes the result inconclusive. Throws InputError.
CallVerdict judge_gradients_of(const attndiff_call& call, const CallValues& values,
                               int64_t forward_rows, const Rounding& rounding);

}  // namespace attndiff::audit
