#pragma once

#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

inline Guesses sinks_ignored(const Sample& s, size_t /*row*/) {
  return guess_if(!s.problem.sinks.empty(), "the sinks are ignored",
                  [](Model& m) { m.problem.sinks.clear(); });
}

inline constexpr Hypothesis kSinksIgnored{"sinks-ignored", sinks_ignored};

}  // namespace attndiff::explain
