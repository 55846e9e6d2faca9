#pragma once

#include <fmt/format.h>

#include "harness/explain/hypotheses/addresses/key_lengths.hpp"
#include "harness/explain/hypotheses/stored_inputs.hpp"

namespace attndiff::explain {

inline Guesses sequence_index_wrapped(const Sample& s, size_t /*row*/) {
  if (!has_plain_tensors(s) || s.axes.layout == Layout::dense) return {};
  Guesses guesses;
  for (int64_t count = 1; count < s.axes.batch; count *= 2) {
    guesses.push_back(altered(
        fmt::format("sequence b has as many keys as sequence b mod {}", count), [count](Model& m) {
          use_key_lengths(
              m, [&](int64_t sequence) { return m.sample.problem.sequences[sequence % count].kv; });
        }));
  }
  return guesses;
}

inline constexpr Hypothesis kSequenceIndexWrapped{"sequence-index-wrapped", sequence_index_wrapped};

}  // namespace attndiff::explain
