#pragma once

#include <fmt/format.h>

#include "cases/text.hpp"
#include "harness/judge/checks/check.hpp"

namespace attndiff {

inline constexpr Check kBudgetCheck{
    {"budget"}, [](const Evidence& evidence, const PassRule& /*rule*/) -> CheckResult {
      const ErrorTally& errors = evidence.measured.errors;
      if (errors.budget_ratio <= 1) return CheckFinding{};
      return CheckFinding{
          errors.drift_ratio <= 1 ? Verdict::drift : Verdict::wrong,
          at_stage(evidence.stage_of_fault,
                   fmt::format("{} of {} over budget ({}); {}, with relative L2 up to {:.2g}",
                               with_commas(errors.over_budget.count),
                               counted(errors.rows, "checked row"), errors.over_budget.place_text(),
                               excess_text(errors.budget_ratio), errors.worst_row_rel_l2))};
    }};

}  // namespace attndiff
