// The row of `merge-states` in the operator table.
#pragma once

#include "cases/operator_type.hpp"

namespace attndiff {

std::optional<CaseFault> find_merge_fault(const Case& c);
double merge_cost(const Case& c);
NaiveElements merge_elements(const Case& c);

}  // namespace attndiff
