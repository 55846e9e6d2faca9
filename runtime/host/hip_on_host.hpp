// The part of HIP that kernels and their launchers need, for a plain C++ compiler. Include
// runtime/hip.hpp rather than this file.
#pragma once

#include <math.h>  // NOLINT(modernize-deprecated-headers): kernels call expf, not std::exp

#include <cstdint>
#include <cstring>

#include "numeric/formats.hpp"
#include "runtime/host/launch.hpp"

// NOLINTBEGIN(*-reserved-*identifier, readability-identifier-naming): HIP chose the names.
#define __global__
#define __device__
#define __host__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
// A thread runs one block at a time. Unlike dynamic shared memory, this is not filled with NaN.
#define __shared__ static thread_local
#define HIP_DYNAMIC_SHARED(type, name) \
  type* const name = static_cast<type*>(::attndiff::host::this_lane().shared);

#define threadIdx (::attndiff::host::this_lane().thread_index)
#define blockIdx (::attndiff::host::this_lane().block_index)
#define blockDim (::attndiff::host::this_lane().block_size)
#define gridDim (::attndiff::host::this_lane().grid_size)
#define warpSize (::attndiff::host::this_lane().wave_size)

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define hipLaunchKernelGGL(kernel, grid, block, shared_bytes, stream, ...) \
  ::attndiff::host::launch_kernel(kernel, grid, block, shared_bytes,       \
                                  stream __VA_OPT__(, ) __VA_ARGS__)

using dim3 = attndiff::host::Dim3;
using hipStream_t = struct HostStream*;

enum hipError_t {
  hipSuccess = 0,
  hipErrorOutOfMemory = 2,
  hipErrorInvalidConfiguration = 9,
  hipErrorLaunchFailure = 719,
};

hipError_t hipGetLastError();
/// For this thread's latest failed launch, the text says what went wrong and where.
const char* hipGetErrorString(hipError_t status);

namespace attndiff::host {

/// `launch`, with failures kept for hipGetLastError.
void launch_or_keep_error(const LaunchShape& shape, const std::function<void()>& kernel);

template <typename Kernel, typename... Arguments>
void launch_kernel(Kernel kernel, Dim3 grid, Dim3 block, size_t shared_bytes,
                   hipStream_t /*stream*/, const Arguments&... arguments) {
  launch_or_keep_error({grid, block, shared_bytes}, [&] { kernel(arguments...); });
}

/// Reads `value` from the lane that `pick` names within each segment of `width` lanes. A lane
/// whose pick lies outside its segment keeps its own.
template <typename T, typename Pick>
T shuffle(T value, int width, int line, Pick pick) {
  static_assert(sizeof(T) <= sizeof(uint64_t));
  const int lane = this_lane().index_in_wave;
  const int position = lane & (width - 1);
  const int picked = pick(position);
  const int source = picked >= 0 && picked < width ? lane - position + picked : lane;
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = exchange_in_wave(bits, source, line);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

}  // namespace attndiff::host

inline void __syncthreads(int line = __builtin_LINE()) {
  attndiff::host::wait_for_block(line);
}

template <typename T>
T __shfl(T value, int source, int width = warpSize, int line = __builtin_LINE()) {
  return attndiff::host::shuffle(value, width, line, [=](int) { return source & (width - 1); });
}

template <typename T>
T __shfl_xor(T value, int mask, int width = warpSize, int line = __builtin_LINE()) {
  return attndiff::host::shuffle(value, width, line, [=](int lane) { return lane ^ mask; });
}

template <typename T>
T __shfl_up(T value, int delta, int width = warpSize, int line = __builtin_LINE()) {
  return attndiff::host::shuffle(value, width, line, [=](int lane) { return lane - delta; });
}

template <typename T>
T __shfl_down(T value, int delta, int width = warpSize, int line = __builtin_LINE()) {
  return attndiff::host::shuffle(value, width, line, [=](int lane) { return lane + delta; });
}

inline int __any(int predicate, int line = __builtin_LINE()) {
  for (int mask = 1; mask < warpSize; mask *= 2)
    predicate |= __shfl_xor(predicate, mask, warpSize, line);
  return predicate != 0 ? 1 : 0;
}

inline unsigned atomicAdd(unsigned* sum, unsigned term) {
  return __atomic_fetch_add(sum, term, __ATOMIC_RELAXED);
}

/// For storage: arithmetic on it happens in float.
struct __half {
  __half() = default;
  __half(float value) : stored(attndiff::from_float<attndiff::Fp16>(value)) {}
  operator float() const { return attndiff::to_float(stored); }
  attndiff::Fp16 stored;
};

inline float __half2float(__half value) {
  return value;
}

inline __half __float2half(float value) {
  return value;
}
// NOLINTEND(*-reserved-*identifier, readability-identifier-naming)
