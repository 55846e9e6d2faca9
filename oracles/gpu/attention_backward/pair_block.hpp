// What the first kernel stores of 16 rows and 16 keys, and how the other two read it.
#pragma once

#include "oracles/gpu/exp2.hpp"
#include "runtime/async_copy.hpp"
#include "runtime/fp64_matrix.hpp"

namespace attndiff {

/// The order in which sums over rows take sixteen rows, and hold sixteen keys. It is its own
/// inverse.
__device__ inline int crosswise(int i) {
  return i % fp64::kColumns * fp64::kParts + i / fp64::kColumns;
}

__device__ inline int column_of(int lane, int e) {
  return fp64::part_of(lane) * fp64::kColumns + e;
}

/// Calls `use(e, r)` for each of a lane's elements of a strip.
template <typename Use>
__device__ __forceinline__ void for_each_element(Use use) {
  ATTNDIFF_UNROLL
  for (int e = 0; e < fp64::kColumns; ++e) {
    ATTNDIFF_UNROLL
    for (int r = 0; r < fp64::kRows; ++r) use(e, r);
  }
}

/// One number for each pair. A cache line has four rows by four keys, so whichever way a team reads
/// it, each sixteen lanes take a whole line.
struct alignas(128) PairMatrix {
  double at[fp64::kColumns][fp64::kSide][fp64::kParts];

  __device__ __forceinline__ void store(const fp64::Strip& strip, int lane) {
    ATTNDIFF_UNROLL
    for (int e = 0; e < fp64::kColumns; ++e) {
      ATTNDIFF_UNROLL
      for (int r = 0; r < fp64::kRows; ++r)
        store_past_cache(&at[e][fp64::row_of(lane, r)][fp64::part_of(lane)], strip.at[e][r]);
    }
  }

  __device__ __forceinline__ fp64::Strip by_rows(int lane) const {
    fp64::Strip strip;
    ATTNDIFF_UNROLL
    for (int e = 0; e < fp64::kColumns; ++e) {
      ATTNDIFF_UNROLL
      for (int r = 0; r < fp64::kRows; ++r)
        strip.at[e][r] = at[e][fp64::row_of(lane, r)][fp64::part_of(lane)];
    }
    return strip;
  }

  /// The transpose, with both rows and keys crosswise.
  __device__ __forceinline__ fp64::Strip by_keys(int lane) const {
    fp64::Strip strip;
    ATTNDIFF_UNROLL
    for (int e = 0; e < fp64::kColumns; ++e) {
      ATTNDIFF_UNROLL
      for (int r = 0; r < fp64::kRows; ++r) {
        const auto place = static_cast<unsigned>(fp64::row_of(lane, r));
        strip.at[e][r] = at[place / fp64::kParts][row_in_column(lane, e)][place % fp64::kParts];
      }
    }
    return strip;
  }

  /// The row and the key of element [e][r] of that strip.
  __device__ static int row_in_column(int lane, int e) {
    return e * fp64::kParts + fp64::part_of(lane);
  }
  __device__ static int key_of(int lane, int r) { return crosswise(fp64::row_of(lane, r)); }
};

struct PairBlock {
  PairMatrix weights;  // 2^(score - top)
  PairMatrix d_weights;
  /// Each row's top when these weights were made. It is a whole number.
  int64_t tops[fp64::kSide];
};

/// Turns a row's stored weights into true ones.
struct WeightScale {
  int64_t top;     // the row's last
  double inverse;  // of the sum of its weights under that top, the sink's included

  /// The floors here keep every factor a normal number, and lie far below any budget's.
  __device__ static WeightScale of(double top, double inverse) {
    return {static_cast<int64_t>(top), fmax(inverse, 0x1p-400)};
  }
  /// For a row that sees no key.
  __device__ static WeightScale none() { return of(0x1p50, 0); }

  /// It takes no fp64 operation.
  __device__ __forceinline__ double factor_for(int64_t stored_top) const {
    const int64_t octaves = top - stored_top;
    auto words = __builtin_bit_cast(DoubleWords, inverse);
    words.high -= static_cast<uint32_t>(octaves < 500 ? octaves : 500) << 20;
    return __builtin_bit_cast(double, words);
  }
};

}  // namespace attndiff
