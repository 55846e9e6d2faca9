#pragma once

#include <cmath>
#include <tuple>

#include "cases/inputs/rope.hpp"
#include "cases/side_inputs.hpp"
#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

/// Turns a row by the table's entry for a position, or back. A negative one turns the other way.
inline void turn_row(std::span<double> row, RopeSpec rope, const RopeTurns& turns, int64_t position,
                     bool back) {
  const int32_t pairs = rope.channels / 2;
  for (int32_t pair = 0; pair < pairs; ++pair) {
    const Turn turn = turns.at(std::abs(position), pair);
    const double gain = back ? 1 / (double{turn.cos} * turn.cos + double{turn.sin} * turn.sin) : 1;
    const double cosine = gain * turn.cos;
    const double sine = gain * (back != (position < 0) ? -turn.sin : turn.sin);
    double& x = row[rope.interleaved ? 2 * pair : pair];
    double& y = row[rope.interleaved ? 2 * pair + 1 : pair + pairs];
    std::tie(x, y) = std::pair(x * cosine - y * sine, x * sine + y * cosine);
  }
}

using Rotate =
    std::function<void(std::span<double> row, RopeSpec, int64_t sequence, int64_t position)>;

/// Undoes the true rotation of Q and K, and makes the one that `rotate` does.
inline void rotate_instead(Model& m, Rotate rotate) {
  const RopeSpec rope = m.sample.problem.inputs.rope;
  if (rope.channels == 0) return;
  m.source.read = [&truth = m.sample.problem, rope, turns = RopeTurns(m.problem.inputs),
                   rotate = std::move(rotate)](Role role, int64_t sequence, int64_t head,
                                               int64_t position, double* out) {
    read_input(truth, role, sequence, head, position, out);
    if (role == Role::v) return;
    if (role == Role::q) position = own_key(truth.mask, truth.sequences[sequence], position);
    const std::span row(out, rope.channels);
    turn_row(row, rope, turns, position, true);
    rotate(row, rope, sequence, position);
  };
  m.drop_telescope_budget();
}

}  // namespace attndiff::explain
