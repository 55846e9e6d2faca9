#pragma once

#include "oracles/gpu/slab_stream.hpp"

namespace attndiff {

/// Streams `count` slabs that lie `stride` apart.
template <typename Slab, unsigned Ahead>
class SlabRun {
 public:
  using Shared = typename SlabStream<Slab, Ahead>::Shared;

  __device__ SlabRun(Shared& shared, const Slab* first, int stride, int count)
      : next_(first), stride_(stride), left_(count), stream_(shared, following()) {
    for (unsigned number = 1; number < Ahead; ++number) stream_.ask_at_start(number, following());
  }

  __device__ __forceinline__ const Slab& take() { return stream_.take(following()); }

 private:
  __device__ __forceinline__ const Slab* following() {
    const Slab* slab = left_-- > 0 ? next_ : nullptr;
    next_ += left_ > 0 ? stride_ : 0;
    return slab;
  }

  const Slab* next_;
  int stride_;
  int left_;
  SlabStream<Slab, Ahead> stream_;
};

}  // namespace attndiff
