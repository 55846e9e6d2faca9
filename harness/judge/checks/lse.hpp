#pragma once

#include <fmt/format.h>

#include "cases/text.hpp"
#include "harness/judge/checks/check.hpp"

namespace attndiff {

inline constexpr Check kLseCheck{
    {"lse"}, [](const Evidence& evidence, const PassRule& /*rule*/) -> CheckResult {
      const ErrorTally& errors = evidence.measured.errors;
      if (errors.lse_ratio < 0) return std::nullopt;
      if (errors.lse_ratio <= 1) return CheckFinding{};
      return wrong_if_any(at_stage(
          evidence.stage_of_fault,
          fmt::format("the log-sum-exp of {} is over budget ({}); {}",
                      counted(errors.lse_over_budget.count, "row"),
                      errors.lse_over_budget.place_text(), excess_text(errors.lse_ratio))));
    }};

}  // namespace attndiff
