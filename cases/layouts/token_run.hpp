#pragma once

#include <cstdint>

#include "cases/visible_keys.hpp"

namespace attndiff {

/// Consecutive tokens of one sequence in consecutive slots.
struct TokenRun {
  int64_t outer;  // the index in a tensor's first dimension
  int64_t slot;
  int64_t sequence;
  int64_t position;
  int64_t count;
  SequenceLengths lengths;

  bool operator==(const TokenRun&) const = default;
};

}  // namespace attndiff
