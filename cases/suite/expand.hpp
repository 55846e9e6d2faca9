#pragma once

#include "cases/suite/case_list.hpp"
#include "cases/suite/suite.hpp"

namespace attndiff {

/// The most combinations that a suite's matrices may have, before exclusions.
inline constexpr int64_t kMostCases = 1 << 21;

/// Every case once. Those that share a problem are adjacent, so one oracle result serves them all.
/// Throws InputError for an impossible case, an empty matrix or too many cases.
CaseList expand(const Suite& suite);

/// The part of the cases that a laptop's CPU runs in seconds. It is the same on every machine.
CaseList quick_part(const CaseList& cases);

}  // namespace attndiff
