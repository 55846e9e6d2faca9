#pragma once

#include "cases/layouts/alteration.hpp"
#include "cases/read_token.hpp"
#include "harness/explain/hypotheses/cache/prompt_lengths.hpp"

namespace attndiff::explain {

/// Has each sequence's keys in a range still hold what the cache started with.
inline void leave_unappended(Model& m, const std::function<KeyRange(int64_t sequence)>& missing) {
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

inline Guesses append_skipped(const Sample& s, size_t /*row*/) {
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

inline constexpr Hypothesis kAppendSkipped{"append-skipped", append_skipped};

}  // namespace attndiff::explain
