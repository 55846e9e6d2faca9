// The row of `cache-write` in the operator table.
#pragma once

#include "cases/operator_type.hpp"

namespace attndiff {

std::optional<CaseFault> find_write_fault(const Case& c);
double write_cost(const Case& c);
NaiveElements write_elements(const Case& c);

}  // namespace attndiff
