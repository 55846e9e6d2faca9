#pragma once

#include "cases/side_inputs.hpp"
#include "harness/explain/hypotheses/cache/rotation.hpp"

namespace attndiff::explain {

inline Guesses rope_misapplied(const Sample& s, size_t /*row*/) {
  if (s.axes.rope == Rope::none) return {};
  return {
      altered("RoPE is not applied",
              [](Model& m) {
                rotate_instead(m, [](std::span<double>, RopeSpec, int64_t, int64_t) {});
              }),
      altered("RoPE pairs the channels in the other way, of halves and interleaved", [](Model& m) {
        rotate_instead(m, [turns = RopeTurns(m.problem.inputs)](
                              std::span<double> row, RopeSpec rope, int64_t, int64_t position) {
          turn_row(row, {rope.channels, !rope.interleaved}, turns, position, false);
        });
      })};
}

inline constexpr Hypothesis kRopeMisapplied{"rope-misapplied", rope_misapplied};

}  // namespace attndiff::explain
