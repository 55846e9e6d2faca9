#pragma once

#include "harness/judge/checks/check.hpp"

namespace attndiff {

inline constexpr Check kRerunsCheck{
    {kRerunsPromise, "barriers, atomics, and scratch space that is read before it is written"},
    [](const Evidence& evidence, const PassRule& rule) -> CheckResult {
      if (!rule.promises.makes(kRerunsPromise) || !evidence.measured.reruns_equal)
        return std::nullopt;
      if (*evidence.measured.reruns_equal) return CheckFinding{};
      return wrong_if_any(
          "a rerun on the same buffers gave other bits: a race, or state kept from another call; "
          "if it is by design, set `promises: {reruns: false}` in the implementation's config");
    }};

}  // namespace attndiff
