#pragma once

#include "harness/worker/invariant.hpp"

namespace attndiff {

inline constexpr Invariant kPadding{
    {"padding", "loads past a sequence's length"},
    "refilling the padding and unused slots with other finite values",
    Invariant::Group::placement,
    Invariant::Promised::always,
    /*may_be_rejected=*/false,
    [](const CallShape& call) -> std::optional<Disturbance> {
      if (!call.has_filler) return std::nullopt;
      return Disturbance{[](Contents& contents) {
        contents.queries.filler = contents.keys.filler = Alteration::Filler::other;
      }};
    }};

}  // namespace attndiff
