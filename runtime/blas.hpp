// Batched fp32 matrix products: hipBLASLt on AMD, cuBLASLt on NVIDIA and plain loops on the host.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>

#include "runtime/hip.hpp"

namespace attndiff {

/// `count` products C = A B, or C = A Bᵀ. Matrices are row-major and follow each other with no
/// gaps: A is rows x depth, and C is rows x columns.
struct GemmShape {
  /// Divides each of the three sizes, so that every matrix is as well aligned as the first.
  static constexpr int kSizeStep = 8;
  /// In bytes, of each pointer. The libraries' heuristics assume it.
  static constexpr int kAlignment = 256;

  bool operator==(const GemmShape&) const = default;

  int32_t count;
  int64_t rows, columns, depth;
  bool b_transposed;
};

/// The library works, but has no kernel for this shape on this GPU.
class NoGemmKernel : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Inputs, products and sums are all fp32: nothing is rounded to TF32 or XF32.
class BatchedGemm {
 public:
  /// Such as "hipBLASLt".
  static const char* library();
  static uint64_t scratch_bytes();

  /// Chooses the kernel, so that every run gives the same bits, and tries it on zeros. Not while a
  /// stream is being captured. Throws NoGemmKernel, HipError, or std::runtime_error from the
  /// library.
  explicit BatchedGemm(const GemmShape& shape);

  const GemmShape& shape() const { return shape_; }

  /// Neither `c` nor `scratch` is read before it is written. A graph may capture this.
  void run(const float* a, const float* b, float* c, void* scratch, hipStream_t stream) const;

 private:
  struct Choice;

  GemmShape shape_;
  std::shared_ptr<const Choice> choice_;
};

}  // namespace attndiff
