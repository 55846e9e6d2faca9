// The controls' dropout mask, which is a hash of the seed and a weight's logical position. So it is
// the same in every kernel, layout and pass.
#pragma once

#include <cstdint>

#include "numeric/hash.hpp"

namespace attndiff {

struct Dropout {
  ATTNDIFF_HOST_DEVICE bool is_on() const { return threshold != 0; }

  /// Names the random numbers of one row.
  ATTNDIFF_HOST_DEVICE uint64_t stream_of(int64_t sequence, int64_t head, int64_t token) const {
    return hash_of(seed, sequence, head, token);
  }

  /// What the key's weight is multiplied by, once it has been added to the row's total.
  ATTNDIFF_HOST_DEVICE float factor(uint64_t stream, int64_t key) const {
    return hash_of(stream, key) >> 32 < threshold ? 0 : gain;
  }

  uint64_t seed = 0;
  uint32_t threshold = 0;  // of 2^32
  float gain = 1;
};

}  // namespace attndiff
