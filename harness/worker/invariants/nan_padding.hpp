#pragma once

#include "harness/worker/invariant.hpp"

namespace attndiff {

/// Whoever pads a batch can fill it with zeros, but a cache's unused slots hold anything.
inline constexpr Invariant kNanPadding{
    {"nan_padding", "loads past a sequence's length, which a weight of zero does not cancel"},
    "refilling the padding and unused slots with NaN",
    Invariant::Group::alone,
    Invariant::Promised::in_caches,
    /*may_be_rejected=*/true,
    [](const CallShape& call) -> std::optional<Disturbance> {
      if (!call.has_filler || !call.filler_can_be_nan) return std::nullopt;
      return Disturbance{[](Contents& contents) {
        contents.queries.filler = contents.keys.filler = Alteration::Filler::nan;
      }};
    }};

}  // namespace attndiff
