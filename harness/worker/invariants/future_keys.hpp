#pragma once

#include "harness/worker/invariant.hpp"

namespace attndiff {

inline constexpr Invariant kFutureKeys{
    {"future_keys", "a maximum or a sum that is taken before the mask"},
    "changing keys after the last that a row sees",
    Invariant::Group::independence,
    Invariant::Promised::always,
    /*may_be_rejected=*/false,
    [](const CallShape& call) -> std::optional<Disturbance> {
      if (!call.keys_of) return std::nullopt;
      const int64_t longest = longest_sequence(call.sequences);
      const SequenceLengths lengths = call.sequences[longest];
      const int64_t cut = call.keys_of({longest, 0, (lengths.q - 1) / 2}).end;
      if (cut >= lengths.kv) return std::nullopt;
      return Disturbance{[cut](Contents& contents) { contents.keys.from_position = cut; },
                         [cut, &call](const RowId& row) { return call.keys_of(row).end <= cut; }};
    }};

}  // namespace attndiff
