// Steps on a cache: the append, and RoPE inside the operator.
#include <algorithm>

#include "cases/inputs/rope.hpp"
#include "cases/layouts/alteration.hpp"
#include "cases/read_token.hpp"
#include "cases/side_inputs.hpp"
#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {
namespace {

/// Has each sequence's keys in a range still hold what the cache started with.
void leave_unappended(Model& m, const std::function<KeyRange(int64_t sequence)>& missing) {
  m.source.read = [&truth = m.sample.problem, missing](Role role, int64_t sequence, int64_t head,
                                                       int64_t position, double* out) {
    const bool is_missing =
        role != Role::q && position >= missing(sequence).first && position < missing(sequence).end;
    read_token(
        truth,
        {role,
         is_missing ? Alteration::everywhere(Alteration::Filler::usual).source(sequence, position)
                    : sequence,
         head, position, truth.sequences[sequence]},
        out);
  };
}

std::vector<SequenceLengths> prompt_lengths(const Case& c) {
  const std::vector<Problem> steps = problems_of(c);
  return std::ranges::find_if(steps, [](const Problem& step) { return step.row_count() > 0; })
      ->sequences;
}

Guesses append_skipped(const Sample& s, size_t /*row*/) {
  if (!s.problem.step) return {};
  return {altered("the prompt's tokens never reach the cache",
                  [](Model& m) {
                    leave_unappended(m, [prompt = prompt_lengths(m.sample.axes)](int64_t sequence) {
                      return KeyRange{0, prompt[sequence].kv};
                    });
                  }),
          altered("the step's new tokens do not reach the cache", [](Model& m) {
            leave_unappended(m, [&truth = m.sample.problem](int64_t sequence) {
              const SequenceLengths lengths = truth.sequences[sequence];
              return KeyRange{lengths.kv - lengths.q, lengths.kv};
            });
          })};
}

/// Turns a row by the table's entry for a position, or back. A negative one turns the other way.
void turn_row(std::span<double> row, RopeSpec rope, const RopeTurns& turns, int64_t position,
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

/// Undoes the true rotation of Q and K, and makes the one that `rotate` does.
void rotate_instead(Model& m,
                    std::function<void(std::span<double>, RopeSpec, int64_t position)> rotate) {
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
    rotate(row, rope, position);
  };
  m.drop_telescope_budget();
}

Guesses rope_positions_shifted(const Sample& s, size_t /*row*/) {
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

Guesses rope_misapplied(const Sample& s, size_t /*row*/) {
  if (s.axes.rope == Rope::none) return {};
  return {
      altered("RoPE is not applied",
              [](Model& m) { rotate_instead(m, [](std::span<double>, RopeSpec, int64_t) {}); }),
      altered("RoPE pairs the channels in the other way, of halves and interleaved", [](Model& m) {
        rotate_instead(m, [turns = RopeTurns(m.problem.inputs)](std::span<double> row,
                                                                RopeSpec rope, int64_t position) {
          turn_row(row, {rope.channels, !rope.interleaved}, turns, position, false);
        });
      })};
}

}  // namespace

Hypotheses cache_hypotheses() {
  return {{"append-skipped", append_skipped},
          {"rope-positions-shifted", rope_positions_shifted},
          {"rope-misapplied", rope_misapplied}};
}

}  // namespace attndiff::explain
