// A block's copies from global to shared memory, one at a time. On Hopper the copy engine makes
// them while the lanes do other work.
#pragma once

#include <cstdint>

#include "runtime/hip.hpp"

namespace attndiff {

/// Every lane of the block makes each call. What finish() waited for is visible after the next
/// barrier, which must also come before the next start().
class AsyncCopy {
 public:
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  /// `state` is in shared memory.
  __device__ explicit AsyncCopy(uint64_t* state) : state_(shared_address(state)) {
    if (threadIdx.x == 0) {
      asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async.shared::cta;" ::"r"(state_)
                   : "memory");
    }
    __syncthreads();
  }

  template <typename T>
  __device__ __forceinline__ void start(T* shared, const T* global) const {
    if (threadIdx.x != 0) return;
    asm volatile(
        "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %3;"
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], %3, [%0];" ::
            "r"(state_),
        "r"(shared_address(shared)), "l"(global), "n"(sizeof(T))
        : "memory");
  }

  /// `parity` is that of the number of copies before this one.
  __device__ __forceinline__ void finish(int parity) const {
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1;"
        " @!done bra again; }" ::"r"(state_),
        "r"(parity)
        : "memory");
  }

 private:
  __device__ static unsigned shared_address(const void* pointer) {
    return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
  }

  unsigned state_;
#else
  __device__ explicit AsyncCopy(uint64_t* /*state*/) {}

  template <typename T>
  __device__ __forceinline__ static void start(T* shared, const T* global) {
    struct alignas(16) Piece {
      double at[2];
    };
    for (unsigned i = threadIdx.x; i < sizeof(T) / sizeof(Piece); i += blockDim.x)
      reinterpret_cast<Piece*>(shared)[i] = reinterpret_cast<const Piece*>(global)[i];
  }

  __device__ static void finish(int /*parity*/) {}
#endif
};

}  // namespace attndiff
