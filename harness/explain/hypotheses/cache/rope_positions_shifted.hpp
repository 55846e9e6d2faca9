#pragma once

#include <algorithm>

#include "cases/side_inputs.hpp"
#include "harness/explain/hypotheses/cache/prompt_lengths.hpp"
#include "harness/explain/hypotheses/cache/rotation.hpp"

namespace attndiff::explain {

inline Guesses rope_positions_shifted(const Sample& s, size_t /*row*/) {
  return guess_if(s.axes.rope != Rope::none && s.axes.prompt_window != kUnset,
                  "RoPE's positions are too low by the prompt's padding, so the first are negative",
                  [](Model& m) {
                    const Case& c = m.sample.axes;
                    const int64_t padding =
                        std::max(c.prompt_window, c.kv_len) -
                        std::ranges::min(prompt_lengths(c), {}, &SequenceLengths::kv).kv;
                    rotate_instead(m, [padding, turns = RopeTurns(m.problem.inputs)](
                                          std::span<double> row, RopeSpec rope, int64_t position) {
                      turn_row(row, rope, turns, position - padding, false);
                    });
                  });
}

inline constexpr Hypothesis kRopePositionsShifted{"rope-positions-shifted", rope_positions_shifted};

}  // namespace attndiff::explain
