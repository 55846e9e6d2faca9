#pragma once

#include "harness/worker/invariant.hpp"

namespace attndiff {

inline constexpr Invariant kPageOrder{
    {"page_order", "arithmetic that depends on a page's number"},
    "shuffling the pages anew",
    Invariant::Group::placement,
    Invariant::Promised::always,
    /*may_be_rejected=*/false,
    [](const CallShape& call) -> std::optional<Disturbance> {
      if (!call.has_shuffled_pages) return std::nullopt;
      return Disturbance{[](Contents& contents) { contents.other_page_order = true; }};
    }};

}  // namespace attndiff
