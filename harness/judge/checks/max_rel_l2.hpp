#pragma once

#include <fmt/format.h>

#include "harness/judge/checks/check.hpp"

namespace attndiff {

inline constexpr Check kMaxRelL2Check{
    {"max_rel_l2"}, [](const Evidence& evidence, const PassRule& rule) -> CheckResult {
      if (!rule.max_rel_l2) return std::nullopt;
      double rel_l2 = evidence.measured.errors.rel_l2();
      for (const OutputErrors& output : evidence.measured.outputs)
        rel_l2 = std::max(rel_l2, output.errors.rel_l2());
      if (rel_l2 <= *rule.max_rel_l2) return CheckFinding{};
      return wrong_if_any(fmt::format("relative L2 is {:.3g}, over the suite's max_rel_l2 of {}",
                                      rel_l2, *rule.max_rel_l2));
    }};

}  // namespace attndiff
