#pragma once

#include "harness/judge/checks/check.hpp"

namespace attndiff {

inline constexpr Check kFiniteCheck{
    {"finite",
     "reads of unused pages, of gaps or past an input's end, which all hold NaN; an output that "
     "is added to, and not zeroed first; an overflow; and a row that sees no key"},
    [](const Evidence& evidence, const PassRule& /*rule*/) -> CheckResult {
      return no_rows_may("NaN or infinity", evidence.not_finite, evidence);
    }};

}  // namespace attndiff
