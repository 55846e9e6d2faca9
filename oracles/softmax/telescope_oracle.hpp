#pragma once

#include <span>

#include "cases/problem.hpp"
#include "oracles/row_stats.hpp"

namespace attndiff {

/// One true row of a problem that has a closed form, in O(head_dim) at any length.
RowStats telescope_oracle(const Problem& problem, const RowId& row, std::span<double> output);

}  // namespace attndiff
