#pragma once

#include "oracles/error_tally.hpp"

namespace attndiff {

/// What a pass over every real row of an output found.
struct OutputScan {
  uint64_t hash = 0;
  uint64_t lse_hash = 0;
  uint64_t first_sequence_hash = 0;
  RowSpan unwritten;
  RowSpan not_finite;
  RowSpan nan_lost;
  /// Against the closed form, where there is one.
  ErrorTally screened;

  constexpr void merge(const OutputScan& other) {
    hash += other.hash;
    lse_hash += other.lse_hash;
    first_sequence_hash += other.first_sequence_hash;
    unwritten.merge(other.unwritten);
    not_finite.merge(other.not_finite);
    nan_lost.merge(other.nan_lost);
    screened.merge(other.screened);
  }
};

}  // namespace attndiff
