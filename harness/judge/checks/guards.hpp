#pragma once

#include "harness/judge/checks/check.hpp"

namespace attndiff {

inline constexpr Check kGuardsCheck{
    {"guards", "the bounds on the store in the last tile"},
    [](const Evidence& evidence, const PassRule& /*rule*/) -> CheckResult {
      if (evidence.guard_damage.empty() && !evidence.guards_seen) return std::nullopt;
      return wrong_if_any(evidence.guard_damage);
    }};

}  // namespace attndiff
