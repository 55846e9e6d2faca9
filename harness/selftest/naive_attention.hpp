#pragma once

#include <span>
#include <vector>

#include "cases/problem.hpp"

namespace attndiff::selftest {

/// Rows of attention as an eager framework computes it: the scores, the weights and the output are
/// each rounded to the dtype, and sums are in fp32.
std::vector<float> naive_attention(const Problem& problem, std::span<const RowId> rows);

}  // namespace attndiff::selftest
