#pragma once

#include "cases/suite/case_list.hpp"
#include "cases/suite/suite.hpp"

namespace attndiff {

/// The most combinations that a suite's matrices may have, before exclusions.
inline constexpr int64_t kMostCases = 1 << 21;

/// Called often in work that may take long, so that it can end that by throwing.
using Checkpoint = std::function<void()>;

/// Every case once. Those that share a problem are adjacent, so one oracle result serves them all.
/// Throws InputError for an impossible case, an empty matrix or too many cases.
CaseList expand(const Suite& suite, const Checkpoint& checkpoint = {});

/// The two halves of `expand`. An included suite may be left with no case.
CaseList expand_if_any(const Suite& suite, const Checkpoint& checkpoint);
void require_cases(const Suite& suite, const CaseList& cases);

}  // namespace attndiff
