#pragma once

#include "cases/case.hpp"
#include "harness/worker/call.hpp"

namespace attndiff {

/// A call of the operator, or of that stage of the case's, with the scalars that the axis table
/// gives it. Its tensors are planned in `arena`, which is cleared first.
Call call_with_scalars(Operator op, const Case& c, Arena& arena);

}  // namespace attndiff
