#pragma once

#include "harness/worker/invariant.hpp"

namespace attndiff {

inline constexpr Invariant kOtherSequences{
    {"other_sequences", "state that sequences share, such as a maximum or a scale"},
    "changing the other sequences' contents",
    Invariant::Group::independence,
    Invariant::Promised::always,
    /*may_be_rejected=*/false,
    [](const CallShape& call) -> std::optional<Disturbance> {
      if (call.sequences.size() == 1) return std::nullopt;
      const int64_t spared = longest_sequence(call.sequences);
      return Disturbance{[spared](Contents& contents) {
                           contents.queries.spared_sequence = contents.keys.spared_sequence =
                               spared;
                         },
                         [spared](const RowId& row) {
                           return row.sequence == spared && !kind_of(row.output).may_sum_sequences;
                         }};
    }};

}  // namespace attndiff
