#pragma once

#include <cstdint>

#include "numeric/host_device.hpp"

namespace attndiff {

struct SequenceLengths {
  int64_t q;
  int64_t kv;
};

struct Mask {
  bool causal;
  int64_t window;  // 0 for none
};

/// Keys first <= j < end.
struct KeyRange {
  int64_t first;
  int64_t end;

  ATTNDIFF_HOST_DEVICE constexpr int64_t count() const { return end > first ? end - first : 0; }
};

/// The keys that query `row` sees. The kernels under test share none of this.
ATTNDIFF_HOST_DEVICE constexpr KeyRange visible_keys(Mask mask, SequenceLengths lengths,
                                                     int64_t row) {
  const int64_t own_key = row + lengths.kv - lengths.q;
  const int64_t first = mask.window > 0 && own_key >= mask.window ? own_key - mask.window + 1 : 0;
  const int64_t end = mask.causal ? own_key + 1 : lengths.kv;
  return {first, end > first ? end : first};
}

}  // namespace attndiff
