#pragma once

#include "harness/judge/checks/check.hpp"

namespace attndiff {

inline constexpr Check kStateCheck{
    {kOtherCall,
     "what is kept from an earlier call of the same shapes: lengths, a page table, a mask, scales "
     "or a plan"},
    [](const Evidence& evidence, const PassRule& /*rule*/) -> CheckResult {
      if (!evidence.other_contents_fault) return std::nullopt;
      return wrong_if_any(*evidence.other_contents_fault);
    }};

}  // namespace attndiff
