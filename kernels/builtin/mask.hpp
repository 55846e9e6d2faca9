#pragma once

#include <cstdint>

#include "numeric/host_device.hpp"

namespace attndiff {

/// Keys [begin, end). It is empty unless begin < end.
struct KeyRange {
  ATTNDIFF_HOST_DEVICE int64_t size() const { return end > begin ? end - begin : 0; }

  ATTNDIFF_HOST_DEVICE KeyRange within(KeyRange other) const {
    return {begin > other.begin ? begin : other.begin, end < other.end ? end : other.end};
  }

  /// One of `parts` consecutive ranges whose sizes differ by at most one.
  ATTNDIFF_HOST_DEVICE KeyRange part(int64_t index, int64_t parts) const {
    return {begin + size() * index / parts, begin + size() * (index + 1) / parts};
  }

  int64_t begin, end;
};

/// Which keys a query sees. A query's position is the index of the key that it lines up with.
struct Mask {
  static constexpr int64_t kNoWindow = int64_t{1} << 60;

  ATTNDIFF_HOST_DEVICE int64_t position(int64_t token, int64_t q_len, int64_t kv_len) const {
    return top_left ? token : token + kv_len - q_len;
  }

  /// From the oldest key seen at one position to the newest seen at another.
  ATTNDIFF_HOST_DEVICE KeyRange keys_seen(int64_t oldest_from, int64_t newest_from,
                                          int64_t kv_len) const {
    const int64_t ahead = causal ? 0 : window_right;
    const KeyRange keys =
        KeyRange{oldest_from - window + 1, newest_from + ahead + 1}.within({0, kv_len});
    if (chunk == 0) return keys;
    return keys.within({start_of_chunk(oldest_from), start_of_chunk(newest_from) + chunk});
  }

  /// Exact below 2^53. A 64-bit integer division is a long routine on a GPU, and slow to compile.
  ATTNDIFF_HOST_DEVICE int64_t start_of_chunk(int64_t position) const {
    const double quotient = static_cast<double>(position) / static_cast<double>(chunk);
    return static_cast<int64_t>(__builtin_floor(quotient)) * chunk;
  }

  bool causal;
  bool top_left;
  int64_t window, window_right;
  int64_t chunk;  // 0 for none
};

}  // namespace attndiff
