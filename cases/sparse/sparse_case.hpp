// The rows of the sparse operators in the operator table.
#pragma once

#include "cases/softmax_size.hpp"

namespace attndiff {

std::optional<CaseFault> find_sparse_fault(const Case& c);
double sparse_cost(const Case& c);
Work sparse_work(const Case& c);
NaiveElements sparse_elements(const Case& c);

}  // namespace attndiff
