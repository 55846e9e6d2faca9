#pragma once

#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

inline Guesses sinks_of_other_heads(const Sample& s, size_t /*row*/) {
  return guess_if(!s.problem.sinks.empty() && s.problem.kv_heads > 1,
                  "head h reads the sink of head h mod the group size", [](Model& m) {
                    std::vector<float>& sinks = m.problem.sinks;
                    for (size_t head = 0; head < sinks.size(); ++head)
                      sinks[head] = sinks[head % m.problem.group()];
                  });
}

inline constexpr Hypothesis kSinksOfOtherHeads{"sinks-of-other-heads", sinks_of_other_heads};

}  // namespace attndiff::explain
