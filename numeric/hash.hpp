// The counter-based hash behind inputs, case ids and output hashes. Stored results depend on its
// exact bits, so it can never change.
#pragma once

#include <cstdint>

#include "numeric/host_device.hpp"

namespace attndiff {

/// A bijection in which every input bit affects every output bit (SplitMix64's constants).
ATTNDIFF_HOST_DEVICE constexpr uint64_t mix64(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL;
  return x ^ (x >> 31);
}

/// Entry `counter` of the stream that `key` names. The result can serve as a key in turn.
ATTNDIFF_HOST_DEVICE constexpr uint64_t hash_at(uint64_t key, uint64_t counter) {
  return mix64(key + (counter + 1) * 0x9E3779B97F4A7C15ULL);
}

template <typename... Counters>
ATTNDIFF_HOST_DEVICE constexpr uint64_t hash_of(uint64_t key, Counters... counters) {
  ((key = hash_at(key, static_cast<uint64_t>(counters))), ...);
  return key;
}

/// 32 bits for one channel of the row that `key` names. The inner loops of the input generators
/// use it because CPUs vectorise 32-bit multiplies and mostly not 64-bit ones.
ATTNDIFF_HOST_DEVICE constexpr uint32_t hash_channel(uint64_t key, int32_t channel) {
  uint32_t x = static_cast<uint32_t>(key) + static_cast<uint32_t>(channel) * 0x9E3779B9U;
  x = (x ^ (x >> 16)) * 0x85EBCA6BU;
  x = (x ^ (x >> 13) ^ static_cast<uint32_t>(key >> 32)) * 0xC2B2AE35U;
  return x ^ (x >> 16);
}

}  // namespace attndiff
