// BatchedGemm as plain loops. It refuses what the GPU libraries would not take.
#include <cstring>
#include <vector>

#include "runtime/blas.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {
namespace {

constexpr int kStep = GemmShape::kSizeStep;

/// `kStep` columns of B, copied so that each step of the depth is contiguous.
void copy_strip(const GemmShape& shape, const float* b, int64_t first_column, float* strip) {
  const int64_t column_stride = shape.b_transposed ? shape.depth : 1;
  const int64_t depth_stride = shape.b_transposed ? 1 : shape.columns;
  for (int64_t k = 0; k < shape.depth; ++k) {
    for (int j = 0; j < kStep; ++j) {
      strip[k * kStep + j] = b[(first_column + j) * column_stride + k * depth_stride];
    }
  }
}

/// One square of C, summed in order of depth.
void multiply_square(const GemmShape& shape, const float* a, const float* strip, float* c) {
  using Row = float __attribute__((vector_size(kStep * sizeof(float))));
  Row sums[kStep] = {};
  for (int64_t k = 0; k < shape.depth; ++k) {
    Row b;
    std::memcpy(&b, strip + k * kStep, sizeof b);
    for (int i = 0; i < kStep; ++i) sums[i] += a[i * shape.depth + k] * b;
  }
  for (int i = 0; i < kStep; ++i) std::memcpy(c + i * shape.columns, &sums[i], sizeof(Row));
}

bool is_aligned(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer) % GemmShape::kAlignment == 0;
}

}  // namespace

const char* BatchedGemm::library() {
  return "loops";
}

uint64_t BatchedGemm::scratch_bytes() {
  return 0;
}

BatchedGemm::BatchedGemm(const GemmShape& shape) : shape_(shape) {
  const auto fits = [](int64_t size) { return size > 0 && size % kStep == 0; };
  if (shape.count < 1 || !fits(shape.rows) || !fits(shape.columns) || !fits(shape.depth)) {
    throw std::invalid_argument("a GEMM needs a count, and sizes that are positive multiples of 8");
  }
}

void BatchedGemm::run(const float* a, const float* b, float* c, void* scratch,
                      hipStream_t /*stream*/) const {
  if (!is_aligned(a) || !is_aligned(b) || !is_aligned(c) || !is_aligned(scratch)) {
    throw std::invalid_argument("a GEMM's pointers must be aligned to 256 bytes");
  }
  parallel_for(shape_.count, [&](int64_t i) {
    std::vector<float> strip(static_cast<size_t>(shape_.depth * kStep));
    for (int64_t column = 0; column < shape_.columns; column += kStep) {
      copy_strip(shape_, b + i * shape_.depth * shape_.columns, column, strip.data());
      for (int64_t row = i * shape_.rows; row < (i + 1) * shape_.rows; row += kStep) {
        multiply_square(shape_, a + row * shape_.depth, strip.data(),
                        c + row * shape_.columns + column);
      }
    }
  });
}

}  // namespace attndiff
