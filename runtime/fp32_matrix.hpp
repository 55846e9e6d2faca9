// Rough products of 16 x 16 fp32 matrices, for sums that need three digits. Lanes hold them as they
// hold those of fp64_matrix.hpp, so a strip passes from one to the other element by element.
#pragma once

#include <cstdint>

#include "runtime/fp64_matrix.hpp"

namespace attndiff::fp32 {

using fp64::kColumns, fp64::kLanes, fp64::kRows;
using Strip = fp64::StripOf<float>;

#if defined(ATTNDIFF_FP64_MMA)

/// Every operand goes through this, since tf32 would truncate it to 11 bits.
__device__ __forceinline__ float operand(float value) {
  return __builtin_bit_cast(float, (__builtin_bit_cast(uint32_t, value) + 0x1000U) & ~0x1FFFU);
}

__device__ inline int block_index(int inner, int outer) {
  const int lane = (outer / kColumns * 2 + outer % 2) * fp64::kParts + inner / kColumns;
  return (outer % kColumns / 2 * kLanes + lane) * kColumns + inner % kColumns;
}

__device__ __forceinline__ void multiply_add(Strip& sum, const Strip& left, const float* block,
                                             int lane) {
  ATTNDIFF_UNROLL
  for (int n = 0; n < kColumns; n += 2) {
    const uint4 right = reinterpret_cast<const uint4*>(block)[n / 2 * kLanes + lane];
    ATTNDIFF_UNROLL
    for (int k = 0; k < kColumns; k += 2) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
          " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
          : "+f"(sum.at[n][0]), "+f"(sum.at[n + 1][0]), "+f"(sum.at[n][1]), "+f"(sum.at[n + 1][1])
          : "r"(__float_as_uint(left.at[k][0])), "r"(__float_as_uint(left.at[k][1])),
            "r"(__float_as_uint(left.at[k + 1][0])), "r"(__float_as_uint(left.at[k + 1][1])),
            "r"(k == 0 ? right.x : right.z), "r"(k == 0 ? right.y : right.w));
    }
  }
}

#else

__device__ __forceinline__ float operand(float value) {
  return value;
}

#if defined(ATTNDIFF_FP64_MFMA)

// Unlike in fp64, result e of lane i + 16k is element (4k + e, i).
__device__ inline int block_index(int inner, int outer) {
  return inner % kColumns * kLanes + outer + fp64::kSide * (inner / kColumns);
}

__device__ __forceinline__ void multiply_add(Strip& sum, const Strip& left, const float* block,
                                             int lane) {
  using Four = float __attribute__((vector_size(4 * sizeof(float))));
  Four total = {sum.at[0][0], sum.at[1][0], sum.at[2][0], sum.at[3][0]};
  ATTNDIFF_UNROLL
  for (int e = 0; e < kColumns; ++e) {
    total = __builtin_amdgcn_mfma_f32_16x16x4f32(block[e * kLanes + lane], left.at[e][0], total, 0,
                                                 0, 0);
  }
  ATTNDIFF_UNROLL
  for (int e = 0; e < kColumns; ++e) sum.at[e][0] = total[e];
}

#else

using fp64::block_index, fp64::multiply_add;

#endif
#endif

}  // namespace attndiff::fp32
