#pragma once

#include "harness/judge/checks/check.hpp"

namespace attndiff {

inline constexpr Check kNanCheck{{"nan"},
                                 [](const Evidence& evidence, const PassRule& rule) -> CheckResult {
                                   if (!rule.has_nan_input) return std::nullopt;
                                   return no_rows_may("a NaN in the input did not reach the output",
                                                      evidence.nan_lost, evidence);
                                 }};

}  // namespace attndiff
