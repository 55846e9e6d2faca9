#pragma once

#include "harness/explain/hypotheses/keys/reweighted.hpp"

namespace attndiff::explain {

inline Guesses keys_counted_twice(const Sample& s, size_t row) {
  return reweighted(s, row, 2, "counted twice");
}

inline constexpr Hypothesis kKeysCountedTwice{
    .name = "keys-counted-twice", .propose = keys_counted_twice, .varies_by_row = true};

}  // namespace attndiff::explain
