// The kernels with which a worker fills and checks a GPU's buffers.
#pragma once

#include "harness/worker/device/device_module.hpp"
#include "harness/worker/device/scan_row.hpp"
#include "runtime/hip.hpp"
#include "runtime/spin.hpp"

namespace attndiff {

inline constexpr int kThreads = 256;

static __global__ void fill_words_kernel(uint16_t* words, uint64_t count, uint16_t value) {
  const uint64_t step = uint64_t{gridDim.x} * kThreads;
  for (uint64_t i = uint64_t{blockIdx.x} * kThreads + threadIdx.x; i < count; i += step)
    words[i] = value;
}

/// Each row of the grid takes one buffer, and each block writes the sum of its share.
static __global__ void checksum_kernel(const std::span<const uint32_t>* buffers, uint64_t* sums) {
  __shared__ unsigned long long block_sum;
  if (threadIdx.x == 0) block_sum = 0;
  __syncthreads();
  const uint32_t* pairs = buffers[blockIdx.y].data();
  const uint64_t count = buffers[blockIdx.y].size();
  const uint64_t step = uint64_t{gridDim.x} * kThreads;
  unsigned long long part = 0;
  for (uint64_t i = uint64_t{blockIdx.x} * kThreads + threadIdx.x; i < count; i += step)
    part += checksum_term(pairs[i], i);
  if (part != 0) atomicAdd(&block_sum, part);
  __syncthreads();
  if (threadIdx.x == 0) sums[blockIdx.y * gridDim.x + blockIdx.x] = block_sum;
}

/// Likewise one place, and whether its share holds another word.
static __global__ void find_other_word_kernel(const WordRows* places, uint16_t value,
                                              uint64_t* found) {
  __shared__ bool in_block;
  if (threadIdx.x == 0) in_block = false;
  __syncthreads();
  const WordRows place = places[blockIdx.y];
  const uint64_t step = uint64_t{gridDim.x} * kThreads;
  uint16_t differences = 0;
  for (uint64_t i = uint64_t{blockIdx.x} * kThreads + threadIdx.x; i < place.rows * place.width;
       i += step) {
    // One row may be gigabytes, and a division would then cost more than the load.
    const uint64_t at = place.rows == 1 ? i : i / place.width * place.pitch + i % place.width;
    differences |= place.first[at] ^ value;
  }
  if (differences != 0) in_block = true;
  __syncthreads();
  if (threadIdx.x == 0) found[blockIdx.y * gridDim.x + blockIdx.x] = in_block ? 1 : 0;
}

/// A column of the grid takes one head of a run at a time.
template <typename T, bool kIsPlain>
__device__ __forceinline__ void fill_tokens(const FillJob& job) {
  constexpr int kThreadsOnRow = 8;
  const auto thread = static_cast<int32_t>(blockIdx.y * kThreads + threadIdx.x);
  for (int64_t task = blockIdx.x; task < job.run_count * job.heads; task += gridDim.x) {
    const TokenRun run = job.runs[task / job.heads];
    for (int64_t token = thread / kThreadsOnRow; token < run.count;
         token += gridDim.y * kThreads / kThreadsOnRow) {
      fill_row<T, kIsPlain>(job, run, task % job.heads, token, thread % kThreadsOnRow,
                            kThreadsOnRow);
    }
  }
}

template <typename T>
__global__ void __launch_bounds__(kThreads) fill_plain_kernel(FillJob job) {
  fill_tokens<T, true>(job);
}

/// Its functions take the job's address, and each thread would copy an argument to have one.
template <typename T>
__global__ void __launch_bounds__(kThreads) fill_other_kernel(FillJob job) {
  // Shared memory can hold nothing that has a constructor.
  __shared__ uint64_t words[sizeof(FillJob) / sizeof(uint64_t)];
  auto* const shared = reinterpret_cast<FillJob*>(words);
  if (threadIdx.x == 0) *shared = job;
  __syncthreads();
  fill_tokens<T, false>(*shared);
}

static __global__ void fill_mask_kernel(MaskJob job) {
  for (int64_t row = blockIdx.x; row < job.rows(); row += gridDim.x)
    fill_mask_row(job, row, threadIdx.x, kThreads);
}

struct ScanRows {
  ScanJob job;
  uint64_t* hashes;

  __device__ void operator()(int64_t row, OutputScan& scan) const {
    hashes[row] = scan_row(job, row, scan);
  }
};

struct HashRows {
  ScanJob job;
  uint64_t* hashes;

  __device__ void operator()(int64_t row) const {
    OutputScan unread;
    hashes[row] = scan_row</*kMayScreen=*/false>(job, row, unread);
  }
};

struct PackRows {
  static constexpr int64_t kLanesOnRow = 16;

  PackJob job;
  uint16_t* to;

  __device__ void operator()(int64_t lane) const {
    const int64_t row = lane / kLanesOnRow;
    const int64_t words = job.row_bytes() / 2;
    const auto* from = reinterpret_cast<const uint16_t*>(job.source_of(row));
    for (int64_t i = lane % kLanesOnRow; i < words; i += kLanesOnRow) to[row * words + i] = from[i];
  }
};

/// It takes far longer than it takes to enqueue a call.
static __global__ void delay_kernel() {
  spin_for_a_while();
}

}  // namespace attndiff
