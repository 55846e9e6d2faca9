#pragma once

#include "harness/judge/checks/check.hpp"

namespace attndiff {

inline constexpr Check kWrittenCheck{
    {"written", "the grid's size, early returns, and the bounds on the store"},
    [](const Evidence& evidence, const PassRule& /*rule*/) -> CheckResult {
      return no_rows_may("output never written", evidence.unwritten, evidence);
    }};

}  // namespace attndiff
