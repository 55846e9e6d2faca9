#include <cmath>
#include <string>
#include <vector>

#include "runtime/error_text.hpp"
#include "runtime/hip_error.hpp"
#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

__global__ void count_visits(int* visits) {
  const uint32_t block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  const uint32_t thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  ++visits[block * blockDim.x * blockDim.y * blockDim.z + thread];
}

__global__ void reverse(int* out, bool with_barrier) {
  HIP_DYNAMIC_SHARED(int, values)
  values[threadIdx.x] = static_cast<int>(blockIdx.x * 1000 + threadIdx.x);
  if (with_barrier) __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = values[blockDim.x - 1 - threadIdx.x];
}

__global__ void sum_each_wave(double* out) {
  double sum = threadIdx.x;
  for (int distance = warpSize / 2; distance > 0; distance /= 2) sum += __shfl_xor(sum, distance);
  out[threadIdx.x] = sum;
}

__global__ void shuffle_in_fours(int* picked, int* up, int* down) {
  const auto lane = static_cast<int>(threadIdx.x);
  picked[lane] = __shfl(lane, 6, 4);
  up[lane] = __shfl_up(lane, 1, 4);
  down[lane] = __shfl_down(lane, 2, 4);
}

__global__ void read_before_writing(float* out) {
  HIP_DYNAMIC_SHARED(float, values)
  out[blockIdx.x] = values[3];
  values[3] = 1;
}

__global__ void read_a_returned_lane(float* out) {
  if (threadIdx.x == 1) return;
  *out = __shfl_xor(1.0F, 1);
}

__global__ void skip_the_barrier() {
  if (threadIdx.x < 70) __syncthreads();
}

__global__ void take_two_barriers() {
  if (threadIdx.x < 64) {  // NOLINT(bugprone-branch-clone)
    __syncthreads();
  } else {
    __syncthreads();
  }
}

__global__ void shuffle_in_32_lanes() {
  if (threadIdx.x < 32) __shfl_xor(1, 1);
  __syncthreads();
}

std::string launch_error(void (*kernel)(), dim3 grid, dim3 block, size_t shared_bytes = 0) {
  hipLaunchKernelGGL(kernel, grid, block, shared_bytes, nullptr);
  return hipGetErrorString(hipGetLastError());
}

bool mentions(const std::string& text, const char* words) {
  return text.find(words) != std::string::npos;
}

TEST_CASE("every thread of a three-dimensional launch runs once") {
  std::vector<int> visits(size_t{2} * 3 * 4 * 5 * 7 * 3);
  hipLaunchKernelGGL(count_visits, dim3(2, 3, 4), dim3(5, 7, 3), 0, nullptr, visits.data());
  CHECK(visits == std::vector<int>(visits.size(), 1));
}

TEST_CASE("a barrier orders a block's shared memory, and a missing one shows") {
  host::set_wave_size(GENERATE(32, 64));
  std::vector<int> expected;
  for (int i = 0; i < 9 * 200; ++i) expected.push_back(i / 200 * 1000 + 199 - i % 200);
  std::vector<int> out(expected.size());
  hipLaunchKernelGGL(reverse, 9, 200, 200 * sizeof(int), nullptr, out.data(), true);
  CHECK(out == expected);
  hipLaunchKernelGGL(reverse, 9, 200, 200 * sizeof(int), nullptr, out.data(), false);
  CHECK(out != expected);
}

TEST_CASE("a shuffle spans one wave of the chosen size") {
  std::vector<double> out(128);
  host::set_wave_size(32);
  hipLaunchKernelGGL(sum_each_wave, 1, 128, 0, nullptr, out.data());
  CHECK(out[5] == 496);
  CHECK(out[127] == 3568);
  host::set_wave_size(64);
  hipLaunchKernelGGL(sum_each_wave, 1, 128, 0, nullptr, out.data());
  CHECK(out[5] == 2016);
  CHECK(out[127] == 6112);
}

TEST_CASE("narrow shuffles stay in their segment") {
  std::vector<int> picked(8);
  std::vector<int> up(8);
  std::vector<int> down(8);
  hipLaunchKernelGGL(shuffle_in_fours, 1, 8, 0, nullptr, picked.data(), up.data(), down.data());
  CHECK(picked == std::vector{2, 2, 2, 2, 6, 6, 6, 6});
  CHECK(up == std::vector{0, 0, 1, 2, 4, 4, 5, 6});
  CHECK(down == std::vector{2, 3, 2, 3, 6, 7, 6, 7});
}

TEST_CASE("what a GPU leaves undefined reads as NaN") {
  std::vector<float> out(300);
  hipLaunchKernelGGL(read_before_writing, 300, 1, 16, nullptr, out.data());
  for (float value : out) REQUIRE(std::isnan(value));
  float received = 0;
  hipLaunchKernelGGL(read_a_returned_lane, 1, 2, 0, nullptr, &received);
  CHECK(std::isnan(received));
}

TEST_CASE("divergence is an error, and the next launch works") {
  CHECK(mentions(launch_error(skip_the_barrier, 4, 128), "thread 70 has returned"));
  CHECK(mentions(launch_error(take_two_barriers, 4, 128), "thread 64 waits at the barrier"));
  CHECK(hipGetLastError() == hipSuccess);
  CHECK(launch_error(skip_the_barrier, 4, 70) == "no error");
}

TEST_CASE("a kernel that assumes waves of 32 fails at 64") {
  host::set_wave_size(32);
  CHECK(launch_error(shuffle_in_32_lanes, 1, 64) == "no error");
  host::set_wave_size(64);
  CHECK(mentions(launch_error(shuffle_in_32_lanes, 1, 64), "waits at the shuffle"));
}

TEST_CASE("launches that a GPU would refuse are refused") {
  CHECK(mentions(launch_error(skip_the_barrier, 1, 1025), "1024"));
  CHECK(mentions(launch_error(skip_the_barrier, 0, 1), "empty"));
  CHECK(mentions(launch_error(skip_the_barrier, dim3(1, 65536), 1), "2^16"));
  CHECK(mentions(launch_error(skip_the_barrier, 1 << 24, 256), "2^32"));
  hipLaunchKernelGGL(skip_the_barrier, 1, 1, 65537, nullptr);
  CHECK_THROWS_AS(check_hip(hipGetLastError(), "launching"), HipError);
}

TEST_CASE("a module is not blamed for an error that was left in the runtime before its call") {
  const auto launch = [](uint32_t lanes) {
    hipLaunchKernelGGL(skip_the_barrier, 1, lanes, 0, nullptr);
  };
  const auto check = [] { check_hip(hipGetLastError(), "launching"); };
  ErrorText guarded;
  launch(0);
  CHECK(guarded(check) == nullptr);
  CHECK(guarded([&] {
          launch(0);
          check();
        }) != nullptr);
}

}  // namespace
}  // namespace attndiff
