#pragma once

#include <algorithm>
#include <bit>

#include "harness/explain/hypotheses/stored_inputs.hpp"

namespace attndiff::explain {

/// Real integers are never so narrow, but a fault that is scaled down for a test may be.
inline constexpr int kFewestBits = 10;

/// The powers of two that `size` exceeds, the largest first.
inline std::vector<int> exponents_below(int64_t size, int least) {
  std::vector<int> exponents;
  for (auto bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(size - 1))) - 1;
       bits >= least; --bits)
    exponents.push_back(bits);
  return exponents;
}

inline int64_t largest_kv_elements(const Sample& s) {
  if (!has_plain_tensors(s)) return 1;
  const StoredInputs stored(s);
  return std::max(stored.layouts().k.buffer_elements, stored.layouts().v.buffer_elements);
}

}  // namespace attndiff::explain
