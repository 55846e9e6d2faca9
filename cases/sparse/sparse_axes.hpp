#pragma once

#include <cstdint>

namespace attndiff {

/// The part of a Case that only the sparse operators read. sparse_case.cpp names the values.
struct SparseAxes {
  int64_t record = 0;
  int64_t compress_ratio = 1;
  int64_t top_k = 512;
  int64_t index_heads = 64;
  int64_t index_dim = 128;
  int64_t index_fp8 = 0;
  int64_t cache_fp8 = 0;
  int64_t window_fp8 = 0;
  int64_t holes = 0;

  bool operator==(const SparseAxes&) const = default;
};

}  // namespace attndiff
