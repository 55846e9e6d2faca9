// Products whose right operand is a 16 x 16 block of fp32, which takes half the bandwidth of one in
// fp64_matrix.hpp. They are exact, with sums in fp64, or rough, for sums that need three digits.
// Lanes hold the strips of both alike.
#pragma once

#include <cstdint>
#include <type_traits>

#include "runtime/fp64_matrix.hpp"

namespace attndiff::fp32 {

using fp64::kColumns, fp64::kLanes, fp64::kRows;
using Strip = fp64::StripOf<float>;

/// Between the exponent biases of the two formats.
inline constexpr double kWidening = 0x1p896;

/// A finite value over kWidening, exactly. Unlike a conversion, it takes only integer operations,
/// which run beside the matrix instructions.
__device__ __forceinline__ double widened(float value) {
  const auto bits = __builtin_bit_cast(int32_t, value);
  const uint32_t high = static_cast<uint32_t>(bits >> 3) & 0x8FFFFFFFU;
  const uint32_t low = static_cast<uint32_t>(bits) << 29;
  return __builtin_bit_cast(double, uint64_t{high} << 32 | low);
}

/// A weight from 0 to 1, to 20 bits. Likewise it is no conversion.
__device__ __forceinline__ float narrowed(double weight) {
  const int32_t high =
      static_cast<int32_t>(__builtin_bit_cast(uint64_t, weight) >> 32) - (896 << 20);
  return __builtin_bit_cast(float, (high > 0 ? high : 0) << 3);
}

// multiply_exactly() adds the product over kWidening.
#if defined(ATTNDIFF_FP64_MMA)

using RoughSums = Strip;

__device__ inline int block_index(int inner, int outer) {
  const int lane = (outer / kColumns * 2 + outer % 2) * fp64::kParts + inner / kColumns;
  return (outer % kColumns / 2 * kLanes + lane) * kColumns + inner % kColumns;
}

/// Calls `use(k, n, first, second)` with a lane's values for each m16n8k8 product.
template <typename Use>
__device__ __forceinline__ void for_each_quarter(const float* block, int lane, Use use) {
  const float4 low = reinterpret_cast<const float4*>(block)[lane];
  const float4 high = reinterpret_cast<const float4*>(block)[kLanes + lane];
  use(0, 0, low.x, low.y);
  use(0, 2, high.x, high.y);
  use(2, 0, low.z, low.w);
  use(2, 2, high.z, high.w);
}

__device__ __forceinline__ void multiply_exactly(fp64::Strip& sum, const fp64::Strip& left,
                                                 const float* block, int lane) {
  for_each_quarter(block, lane, [&](int k, int n, float first, float second) {
    fp64::multiply_quarter(sum, left, k, n, {{widened(first), widened(second)}});
  });
}

/// tf32 truncates its operands to 11 bits, which 16-bit inputs on the right survive. This rounds
/// those on the left.
__device__ __forceinline__ void multiply_roughly(RoughSums& sum, const Strip& left,
                                                 const float* block, int lane) {
  const auto rounded = [&](int k, int r) { return __float_as_uint(left.at[k][r]) + 0x1000U; };
  for_each_quarter(block, lane, [&](int k, int n, float first, float second) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sum.at[n][0]), "+f"(sum.at[n + 1][0]), "+f"(sum.at[n][1]), "+f"(sum.at[n + 1][1])
        : "r"(rounded(k, 0)), "r"(rounded(k, 1)), "r"(rounded(k + 1, 0)), "r"(rounded(k + 1, 1)),
          "r"(__float_as_uint(first)), "r"(__float_as_uint(second)));
  });
}

#else

using fp64::block_index;

struct WidenedBlock {
  const float* values;

  __device__ __forceinline__ double operator[](int index) const { return widened(values[index]); }
};

__device__ __forceinline__ void multiply_exactly(fp64::Strip& sum, const fp64::Strip& left,
                                                 const float* block, int lane) {
  fp64::multiply_add(sum, left, WidenedBlock{block}, lane);
}

/// CDNA's matrix instructions are as quick in fp64.
using RoughSums = std::conditional_t<fp64::kHasMatrixInstructions, fp64::Strip, Strip>;

__device__ __forceinline__ void multiply_roughly(RoughSums& sum, const Strip& left,
                                                 const float* block, int lane) {
  RoughSums same;
  ATTNDIFF_UNROLL
  for (int e = 0; e < kColumns; ++e) {
    ATTNDIFF_UNROLL
    for (int r = 0; r < kRows; ++r) same.at[e][r] = left.at[e][r];
  }
  fp64::multiply_add(sum, same, block, lane);
}

#endif

}  // namespace attndiff::fp32
