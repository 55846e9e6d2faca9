// The row of `attention` in the operator table.
#pragma once

#include "cases/softmax_size.hpp"

namespace attndiff {

std::optional<CaseFault> find_attention_fault(const Case& c);
double attention_cost(const Case& c);
NaiveElements attention_elements(const Case& c);

/// A size that depends on ragged lengths is left out.
std::vector<Extent> attention_extents(const Case& c);

std::vector<Problem> attention_problems(const Case& c);

}  // namespace attndiff
