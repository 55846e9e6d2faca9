// The operator "top_k": a radix select, with a block for each query. Lanes count for themselves, so
// there are no atomics and the order of the indices is the same in every run.
#pragma once

#include "kernels/sparse/launch.hpp"

namespace attndiff::sparse {

inline constexpr int kDigitBits = 4;
inline constexpr int kDigits = 1 << kDigitBits;

struct TopKArgs {
  int64_t tokens;
  int32_t k;
  Rows<const float> logits;
  Rows<const int32_t> lengths;
  Rows<int32_t> indices;
};

struct SelectScratch {
  int32_t counts[kDigits][kLanes + 1];  // the spare column spreads the digits over the banks
  int32_t totals[kDigits];
};

/// An integer that sorts as the float does.
__device__ inline uint32_t sort_key(float logit) {
  const uint32_t bits = bits_of(logit);
  return bits >> 31 != 0 ? ~bits : bits | 0x80000000U;
}

/// The kth largest key, and how many of the rows that have it are among the first k.
struct Threshold {
  uint32_t key;
  int32_t ties;
};

/// The whole block must call.
__device__ inline Threshold find_threshold(const float* logits, int32_t length, int32_t k, int lane,
                                           SelectScratch& scratch) {
  Threshold found{0, k};
  uint32_t known = 0;
  for (int shift = 32 - kDigitBits; shift >= 0; shift -= kDigitBits) {
    for (auto& counts : scratch.counts) counts[lane] = 0;
    for (int32_t row = lane; row < length; row += kLanes) {
      const uint32_t key = sort_key(logits[row]);
      if ((key & known) == found.key) ++scratch.counts[key >> shift & (kDigits - 1)][lane];
    }
    __syncthreads();
    if (lane < kDigits) {
      int32_t total = 0;
      for (int other = 0; other < kLanes; ++other) total += scratch.counts[lane][other];
      scratch.totals[lane] = total;
    }
    __syncthreads();
    uint32_t digit = kDigits - 1;
    while (scratch.totals[digit] < found.ties) found.ties -= scratch.totals[digit--];
    found.key |= digit << shift;
    known |= uint32_t{kDigits - 1} << shift;
  }
  return found;
}

/// Writes the rows above the threshold, and then those on it. The whole block must call.
__device__ inline void gather_rows(const float* logits, int32_t length, int32_t k, int lane,
                                   Threshold threshold, SelectScratch& scratch, int32_t* indices) {
  int32_t* above = scratch.counts[0];
  int32_t* level = scratch.counts[1];
  above[lane] = level[lane] = 0;
  for (int32_t row = lane; row < length; row += kLanes) {
    const uint32_t key = sort_key(logits[row]);
    if (key >= threshold.key) ++(key > threshold.key ? above : level)[lane];
  }
  __syncthreads();
  int32_t next_above = 0;
  int32_t next_level = k - threshold.ties;
  for (int other = 0; other < lane; ++other) {
    next_above += above[other];
    next_level += level[other];
  }
  for (int32_t row = lane; row < length; row += kLanes) {
    const uint32_t key = sort_key(logits[row]);
    if (key > threshold.key) indices[next_above++] = row;
    if (key == threshold.key && next_level < k) indices[next_level++] = row;
  }
  __syncthreads();
}

static __global__ void __launch_bounds__(kLanes) select_rows(const TopKArgs args) {
  __shared__ SelectScratch scratch;
  const auto lane = static_cast<int>(threadIdx.x);
  for (int64_t token = blockIdx.x; token < args.tokens; token += gridDim.x) {
    const int32_t length = *args.lengths[token];
    if (length <= args.k) {
      for (int32_t i = lane; i < args.k; i += kLanes) args.indices[token][i] = i < length ? i : -1;
      continue;
    }
    const Threshold threshold = find_threshold(args.logits[token], length, args.k, lane, scratch);
    gather_rows(args.logits[token], length, args.k, lane, threshold, scratch, args.indices[token]);
  }
}

class TopK {
 public:
  explicit TopK(const attndiff_call& call) {
    const attndiff_tensor& logits = tensor_of(call, "logits", ATTNDIFF_FP32, {kAnySize, kAnySize});
    const int64_t tokens = logits.shape[0];
    const attndiff_tensor& indices = tensor_of(call, "indices", ATTNDIFF_INT32, {tokens, kAnySize});
    width_ = logits.shape[1];
    refuse_unless(indices.shape[1] >= 1 && std::max(width_, indices.shape[1]) <= 1 << 30,
                  "logits and indices must be from 1 to 2^30 wide");
    args_ = {tokens, static_cast<int32_t>(indices.shape[1]), Rows<const float>(logits),
             Rows<const int32_t>(tensor_of(call, "row_lens", ATTNDIFF_INT32, {tokens})),
             Rows<int32_t>(indices)};
  }

  StagePlan plan() const {
    return {1, 0,
            static_cast<double>(args_.tokens) * (50e-6 + 10e-9 * static_cast<double>(width_))};
  }

  void run(void* /*workspace*/, hipStream_t stream) const {
    hipLaunchKernelGGL(select_rows, grid_for(args_.tokens), kLanes, 0, stream, args_);
    check_hip(hipGetLastError(), "launching the top-k kernel");
  }

 private:
  TopKArgs args_{};
  int64_t width_ = 0;
};

}  // namespace attndiff::sparse
