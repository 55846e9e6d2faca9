// The row of `cached-attention` in the operator table.
#pragma once

#include "cases/softmax_size.hpp"

namespace attndiff {

std::optional<CaseFault> find_cached_fault(const Case& c);
double cached_cost(const Case& c);
NaiveElements cached_elements(const Case& c);
std::vector<Problem> steps_on_cache(const Case& c);

}  // namespace attndiff
