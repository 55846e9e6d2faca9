// Loops over a range of indices, spread over a device's lanes. A body is a struct with a
// __device__ call operator.
#pragma once

#include <algorithm>
#include <cstring>

#include "runtime/device_array.hpp"

namespace attndiff {

inline constexpr int kLanesInLoop = 64;

inline dim3 blocks_for_loop(int64_t count, int64_t most) {
  return {static_cast<unsigned>(std::clamp<int64_t>((count - 1) / kLanesInLoop + 1, 1, most))};
}

template <typename Body>
// NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes no references.
__global__ void __launch_bounds__(kLanesInLoop) for_each_kernel(int64_t count, Body body) {
  const int64_t step = int64_t{gridDim.x} * kLanesInLoop;
  for (int64_t i = int64_t{blockIdx.x} * kLanesInLoop + threadIdx.x; i < count; i += step) body(i);
}

/// Starts `body(i)` for each index. If `count` is a multiple of kLanesInLoop, the body may shuffle.
template <typename Body>
void for_each_index(int64_t count, const Body& body, hipStream_t stream = nullptr) {
  hipLaunchKernelGGL(for_each_kernel<Body>, blocks_for_loop(count, kOnHost ? 16 : 1 << 20),
                     dim3(kLanesInLoop), 0, stream, count, body);
  check_hip(hipGetLastError(), "starting a kernel");
}

template <typename Total, typename Body>
__global__ void __launch_bounds__(kLanesInLoop)
    // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes no references.
    total_kernel(int64_t count, Body body, Total* totals) {
  // Shared memory can hold nothing that has a constructor.
  __shared__ uint64_t words[kLanesInLoop * sizeof(Total) / sizeof(uint64_t)];
  auto* const parts = reinterpret_cast<Total*>(words);
  // A body that works in fp64 may need all of RDNA's registers.
  Total& total = parts[threadIdx.x] = Total{};
  const int64_t step = int64_t{gridDim.x} * kLanesInLoop;
  for (int64_t i = int64_t{blockIdx.x} * kLanesInLoop + threadIdx.x; i < count; i += step)
    body(i, total);
  for (unsigned half = kLanesInLoop / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) parts[threadIdx.x].merge(parts[threadIdx.x + half]);
  }
  if (threadIdx.x == 0) totals[blockIdx.x] = parts[0];
}

/// Runs `body(i, total)` for each index, and merges the lanes' totals in an order that depends on
/// `count` alone. `scratch` has the `reserve` and `download` of a DeviceArray.
template <typename Total, typename Body, template <typename> class Array>
Total total_over(int64_t count, const Body& body, Array<Total>& scratch) {
  const dim3 blocks = blocks_for_loop(count, kOnHost ? 16 : 1024);
  const auto kernel = total_kernel<Total, Body>;
  hipLaunchKernelGGL(kernel, blocks, dim3(kLanesInLoop), 0, nullptr, count, body,
                     scratch.reserve(blocks.x));
  check_hip(hipGetLastError(), "starting a kernel");
  std::vector<Total> parts(blocks.x);
  scratch.download(parts);
  Total total;
  for (const Total& part : parts) total.merge(part);
  return total;
}

}  // namespace attndiff
