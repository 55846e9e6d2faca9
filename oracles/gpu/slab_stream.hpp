#pragma once

#include "runtime/async_copy.hpp"

namespace attndiff {

/// A ring of slabs in shared memory: the block reads one while `Ahead` more arrive.
template <typename Slab, unsigned Ahead = 1>
class SlabStream {
 public:
  struct Shared {
    Slab slabs[Ahead + 1];
    uint64_t copy_states[Ahead];
  };

  /// Asks for `first`, which may be null.
  __device__ SlabStream(Shared& shared, const Slab* first)
      : slabs_(shared.slabs), copy_(shared.copy_states, Ahead) {
    ask_at_start(0, first);
  }

  /// Call it for each further number below `Ahead`, before any take().
  __device__ __forceinline__ void ask_at_start(unsigned number, const Slab* slab) {
    if (slab != nullptr) copy_.start(slabs_ + number, slab, number);
  }

  /// The next of the slabs that were asked for, and asks for `following`, which may be null.
  __device__ __forceinline__ const Slab& take(const Slab* following) {
    const unsigned channel = taken_ % Ahead;
    copy_.finish(taken_ / Ahead % 2, channel);
    __syncthreads();
    if (following != nullptr)
      copy_.start(slabs_ + (taken_ + Ahead) % (Ahead + 1), following, channel);
    return slabs_[taken_++ % (Ahead + 1)];
  }

 private:
  Slab* slabs_;
  AsyncCopy copy_;
  unsigned taken_ = 0;
};

}  // namespace attndiff
