#pragma once

#include <functional>
#include <vector>

#include "cases/suite/suite.hpp"

namespace attndiff {

/// The most combinations that a suite's matrices may have, before exclusions.
inline constexpr int64_t kMostCases = 1 << 21;

/// Calls `visit` for each combination of a matrix's values, with the model that it came from, if
/// any.
void for_each_combination(const Matrix& matrix,
                          const std::function<void(const Case&, const Model*)>& visit);

bool is_excluded(const Matrix& matrix, const Case& c, const Model* model);

/// Throws InputError if the matrices hold more than kMostCases combinations.
void check_size(const Suite& suite);

/// Every case once. Those that share a problem are adjacent, so one oracle result serves them all.
/// Throws InputError for an impossible case, an empty matrix or too many cases.
std::vector<Case> expand(const Suite& suite);

/// Drops repeats, and moves each case up to the first that has its problem.
std::vector<Case> grouped_by_problem(const std::vector<Case>& cases);

/// The part of the cases that a laptop's CPU runs in seconds. It is the same on every machine.
std::vector<Case> quick_part(const std::vector<Case>& cases);

}  // namespace attndiff
