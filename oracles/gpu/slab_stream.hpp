#pragma once

#include "runtime/async_copy.hpp"

namespace attndiff {

/// Two slabs of shared memory: the block reads one while the next arrives in the other.
template <typename Slab>
class SlabStream {
 public:
  struct Shared {
    Slab slabs[2];
    uint64_t copy_state;
  };

  /// Asks for `first`, which may be null.
  __device__ SlabStream(Shared& shared, const Slab* first)
      : slabs_(shared.slabs), copy_(&shared.copy_state) {
    if (first != nullptr) copy_.start(slabs_, first);
  }

  /// The slab that was asked for last, and asks for `following`, which may be null.
  __device__ __forceinline__ const Slab& take(const Slab* following) {
    copy_.finish(turn_);
    __syncthreads();
    const Slab& ready = slabs_[turn_];
    turn_ ^= 1;
    if (following != nullptr) copy_.start(slabs_ + turn_, following);
    return ready;
  }

 private:
  Slab* slabs_;
  AsyncCopy copy_;
  int turn_ = 0;
};

}  // namespace attndiff
