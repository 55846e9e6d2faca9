#pragma once

#include "harness/worker/invariant.hpp"

namespace attndiff {

/// It shares no run with `future_keys`, since few rows would be fixed under both.
inline constexpr Invariant kPastKeys{
    {"past_keys", "the mask on a window's first tile, or a maximum that is taken before it"},
    "changing keys before the first that a row sees",
    Invariant::Group::alone,
    Invariant::Promised::always,
    /*may_be_rejected=*/false,
    [](const CallShape& call) -> std::optional<Disturbance> {
      if (!call.keys_of) return std::nullopt;
      const int64_t longest = longest_sequence(call.sequences);
      const int64_t cut = call.keys_of({longest, 0, call.sequences[longest].q / 2}).first;
      if (cut == 0) return std::nullopt;
      return Disturbance{[cut](Contents& contents) { contents.keys.before_position = cut; },
                         [cut, &call](const RowId& row) { return call.keys_of(row).first >= cut; }};
    }};

}  // namespace attndiff
