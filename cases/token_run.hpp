#pragma once

#include <cstdint>

#include "cases/visible_keys.hpp"

namespace attndiff {

/// Slots that hold no token are filled like the tokens of a sequence numbered from here. So they
/// are finite and plausible, and reading one changes a row as much as losing a real key does.
inline constexpr int64_t kFillerSequence = int64_t{1} << 32;

/// Consecutive tokens of one sequence in consecutive slots.
struct TokenRun {
  int64_t offset;  // of the first token's first head, in elements
  int64_t sequence;
  int64_t position;
  int64_t count;
  SequenceLengths lengths;
};

}  // namespace attndiff
