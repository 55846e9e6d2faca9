// A block's copies from global to shared memory. On Hopper the copy engine makes them while the
// lanes do other work.
#pragma once

#include <cstdint>

#include "runtime/hip.hpp"

namespace attndiff {

/// Has Hopper's second cache fetch what a lane will soon read. One lane calls it.
template <typename T>
__device__ __forceinline__ void prefetch([[maybe_unused]] const T* global) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(global), "n"(sizeof(T)));
#endif
}

/// For what this block will not read, so that it evicts nothing from Hopper's first cache.
__device__ __forceinline__ void store_past_cache(double* global, double value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("st.global.L1::no_allocate.f64 [%0], %1;" ::"l"(global), "d"(value));
#else
  *global = value;
#endif
}

/// Every lane of the block makes each call. A channel carries one copy at a time. What finish()
/// waited for is visible after the next barrier, which must also come before that channel's next
/// start().
class AsyncCopy {
 public:
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  static constexpr bool kRunsBesideLanes = true;

  /// `states` are in shared memory, one for each channel.
  __device__ explicit AsyncCopy(uint64_t* states, unsigned channels = 1)
      : states_(shared_address(states)) {
    if (threadIdx.x < channels) {
      asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async.shared::cta;" ::"r"(
                       state_of(threadIdx.x))
                   : "memory");
    }
    __syncthreads();
  }

  template <typename T>
  __device__ __forceinline__ void start(T* shared, const T* global, unsigned channel = 0) const {
    if (threadIdx.x != 0) return;
    asm volatile(
        "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %3;"
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], %3, [%0];" ::
            "r"(state_of(channel)),
        "r"(shared_address(shared)), "l"(global), "n"(sizeof(T))
        : "memory");
  }

  /// `parity` is that of the number of the channel's copies before this one.
  __device__ __forceinline__ void finish(unsigned parity, unsigned channel = 0) const {
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1;"
        " @!done bra again; }" ::"r"(state_of(channel)),
        "r"(parity)
        : "memory");
  }

 private:
  __device__ static unsigned shared_address(const void* pointer) {
    return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
  }

  __device__ unsigned state_of(unsigned channel) const {
    return states_ + 8 * channel;
  }

  unsigned states_;
#else
  static constexpr bool kRunsBesideLanes = false;

  __device__ explicit AsyncCopy(uint64_t* /*states*/, unsigned /*channels*/ = 1) {}

  template <typename T>
  __device__ __forceinline__ static void start(T* shared, const T* global,
                                               unsigned /*channel*/ = 0) {
    struct __attribute__((may_alias, aligned(16))) Piece {
      double at[2];
    };
    for (unsigned i = threadIdx.x; i < sizeof(T) / sizeof(Piece); i += blockDim.x)
      reinterpret_cast<Piece*>(shared)[i] = reinterpret_cast<const Piece*>(global)[i];
  }

  __device__ static void finish(unsigned /*parity*/, unsigned /*channel*/ = 0) {}
#endif
};

}  // namespace attndiff
