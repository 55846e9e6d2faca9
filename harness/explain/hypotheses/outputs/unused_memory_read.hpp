#pragma once

#include "harness/explain/hypotheses/outputs/poison.hpp"
#include "harness/worker/arena.hpp"

namespace attndiff::explain {

inline Guesses unused_memory_read(const Sample& s, size_t row) {
  return poison_read(s, row, kUnusedPoison,
                     "it reads an unused page, a gap between rows, or past either end of an input: "
                     "the NaN has the bits of the poison there");
}

inline constexpr Hypothesis kUnusedMemoryRead{
    .name = "unused-memory-read", .propose = unused_memory_read, .is_last_resort = true};

}  // namespace attndiff::explain
