// The row of `attention-backward` in the operator table.
#pragma once

#include "cases/softmax_size.hpp"

namespace attndiff {

/// What is zero because nothing depends on it is written, and not left as it was.
inline constexpr const char* kZeroedPromise = "zeroed";

std::optional<CaseFault> find_backward_fault(const Case& c);
double backward_cost(const Case& c);
NaiveElements backward_elements(const Case& c);

/// The forward call whose gradients the case asks for.
Problem backward_problem(const Case& c);

}  // namespace attndiff
