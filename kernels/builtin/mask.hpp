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

  /// From the oldest key seen at one position to the newest seen at another.
  ATTNDIFF_HOST_DEVICE KeyRange keys_seen(int64_t oldest_from, int64_t newest_from,
                                          int64_t kv_len) const {
    return KeyRange{oldest_from - window + 1, causal ? newest_from + 1 : kv_len}.within(
        {0, kv_len});
  }

  bool causal;
  int64_t window;
};

}  // namespace attndiff
