#pragma once

#include <cstdint>

#include "numeric/host_device.hpp"

namespace attndiff {

struct SequenceLengths {
  int64_t q;
  int64_t kv;

  bool operator==(const SequenceLengths&) const = default;
};

/// What hides keys by position alone.
struct Mask {
  static constexpr int64_t kOpen = -1;

  bool causal = false;
  int64_t window = 0;  // 0 for none
  int64_t window_right = kOpen;
  int64_t chunk = 0;  // 0 for none
  bool top_left = false;

  bool operator==(const Mask&) const = default;
};

/// Keys first <= j < end.
struct KeyRange {
  int64_t first;
  int64_t end;

  ATTNDIFF_HOST_DEVICE constexpr int64_t count() const { return end > first ? end - first : 0; }
  bool operator==(const KeyRange&) const = default;
};

/// The key that query `row` lines up with. It may lie outside the sequence.
ATTNDIFF_HOST_DEVICE constexpr int64_t own_key(const Mask& mask, SequenceLengths lengths,
                                               int64_t row) {
  return mask.top_left ? row : row + lengths.kv - lengths.q;
}

/// The keys that query `row` sees. Both ends lie in the sequence, and neither falls as `row` rises.
/// The kernels under test share none of this.
ATTNDIFF_HOST_DEVICE constexpr KeyRange visible_keys(const Mask& mask, SequenceLengths lengths,
                                                     int64_t row) {
  const int64_t own = own_key(mask, lengths, row);
  KeyRange keys{0, lengths.kv};
  const auto not_before = [&](int64_t key) { keys.first = key > keys.first ? key : keys.first; };
  const auto not_after = [&](int64_t key) { keys.end = key < keys.end ? key + 1 : keys.end; };
  if (mask.causal) not_after(own);
  if (mask.window > 0) not_before(own - mask.window + 1);
  if (mask.window_right != Mask::kOpen) not_after(own + mask.window_right);
  if (mask.chunk > 0) {
    not_before(own / mask.chunk * mask.chunk);
    not_after(own < 0 ? -1 : (own / mask.chunk + 1) * mask.chunk - 1);
  }
  if (keys.first > lengths.kv) keys.first = lengths.kv;
  return {keys.first, keys.first + keys.count()};
}

}  // namespace attndiff
