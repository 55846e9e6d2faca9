#pragma once

#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

inline Guesses sinks_scaled(const Sample& s, size_t /*row*/) {
  return guess_if(!s.problem.sinks.empty(), "the sinks are multiplied by the softmax scale",
                  [](Model& m) {
                    for (float& sink : m.problem.sinks) sink *= static_cast<float>(m.problem.scale);
                  });
}

inline constexpr Hypothesis kSinksScaled{"sinks-scaled", sinks_scaled};

}  // namespace attndiff::explain
