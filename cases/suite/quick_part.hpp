#pragma once

#include "cases/suite/expand.hpp"

namespace attndiff {

/// The part of a suite that a laptop's CPU runs in seconds, in the suite's order: a sample of its
/// small cases, each option alone on each base, every value that a small case has, and the quick
/// part of each suite that it includes. It is the same on every machine.
CaseList quick_part(const Suite& suite, const Checkpoint& checkpoint = {});

}  // namespace attndiff
