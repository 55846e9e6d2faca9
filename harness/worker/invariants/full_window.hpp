#pragma once

#include "harness/worker/invariant.hpp"

namespace attndiff {

inline constexpr Invariant kFullWindow{
    {"full_window"},
    "filling the prompt's window with more tokens",
    Invariant::Group::alone,
    Invariant::Promised::never,
    /*may_be_rejected=*/false,
    [](const CallShape& call) -> std::optional<Disturbance> {
      if (!call.has_spare_window) return std::nullopt;
      return Disturbance{[](Contents& contents) { contents.full_window = true; }};
    }};

}  // namespace attndiff
