#pragma once

#include "harness/explain/hypotheses/keys/reweighted.hpp"

namespace attndiff::explain {

inline Guesses keys_lost(const Sample& s, size_t row) {
  return reweighted(s, row, 0, "lost");
}

inline constexpr Hypothesis kKeysLost{
    .name = "keys-lost", .propose = keys_lost, .varies_by_row = true};

}  // namespace attndiff::explain
