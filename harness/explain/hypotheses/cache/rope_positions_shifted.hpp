#pragma once

#include <algorithm>

#include "cases/side_inputs.hpp"
#include "harness/explain/hypotheses/cache/prompt_lengths.hpp"
#include "harness/explain/hypotheses/cache/rotation.hpp"

namespace attndiff::explain {

/// Later steps have no padding, so they are rotated rightly. With true angles only they show the
/// fault, since a shift of both the query and the key leaves their product as it was.
inline void shift_prompt_positions(Model& m) {
  const Case& c = m.sample.axes;
  const std::vector<SequenceLengths> prompt = prompt_lengths(c);
  const int64_t padding =
      std::max(c.prompt_window, c.kv_len) - std::ranges::min(prompt, {}, &SequenceLengths::kv).kv;
  rotate_instead(m, [prompt, padding, turns = RopeTurns(m.problem.inputs)](
                        std::span<double> row, RopeSpec rope, int64_t sequence, int64_t position) {
    const int64_t shift = position < prompt[sequence].kv ? padding : 0;
    turn_row(row, rope, turns, position - shift, false);
  });
}

inline Guesses rope_positions_shifted(const Sample& s, size_t /*row*/) {
  return guess_if(s.axes.rope != Rope::none && s.axes.prompt_window != kUnset,
                  "RoPE's positions are too low by the prompt's padding, so the first are negative",
                  shift_prompt_positions);
}

inline constexpr Hypothesis kRopePositionsShifted{"rope-positions-shifted", rope_positions_shifted};

}  // namespace attndiff::explain
