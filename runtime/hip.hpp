// The one mapping header. HIP source that includes it builds with hipcc for AMD, with nvcc for
// NVIDIA, and with a plain C++ compiler for the host. Launch with hipLaunchKernelGGL.
#pragma once

#include "numeric/host_device.hpp"

#if defined(__CUDACC__)
#include "runtime/hip_on_cuda.hpp"
#elif defined(__HIP__)
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>
#else
#define ATTNDIFF_HIP_ON_HOST 1
#include "runtime/host/hip_on_host.hpp"
#endif

// For the next loop on a GPU, where an array stays in registers only if its indices are constants.
// The host compiler decides alone.
#ifdef ATTNDIFF_HIP_ON_HOST
#define ATTNDIFF_UNROLL
#else
#define ATTNDIFF_UNROLL _Pragma("unroll")
#endif

// Also caps registers so that a multiprocessor holds this many blocks. On AMD the second bound
// counts waves, and shared memory would allow fewer anyway.
#if defined(__CUDACC__)
#define ATTNDIFF_BOUNDS_FOR_BLOCKS(threads, blocks) __launch_bounds__(threads, blocks)
#else
#define ATTNDIFF_BOUNDS_FOR_BLOCKS(threads, blocks) __launch_bounds__(threads)
#endif

namespace attndiff {

#if defined(__CUDACC__)
inline constexpr const char* kRuntimeName = "cuda";
#elif defined(__HIP__)
inline constexpr const char* kRuntimeName = "hip";
#else
inline constexpr const char* kRuntimeName = "host";
#endif

/// Call before a launch with more than 48 KiB of dynamic shared memory. Only CUDA needs asking.
template <typename Kernel>
hipError_t allow_shared_bytes([[maybe_unused]] Kernel* kernel, [[maybe_unused]] int bytes) {
#if defined(__CUDACC__)
  return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
#else
  return hipSuccess;
#endif
}

/// Where shared memory and the L1 cache share their silicon, gives this share to the first.
template <typename Kernel>
hipError_t prefer_shared_percent([[maybe_unused]] Kernel* kernel, [[maybe_unused]] int percent) {
#if defined(__CUDACC__)
  return cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, percent);
#else
  return hipSuccess;
#endif
}

}  // namespace attndiff
