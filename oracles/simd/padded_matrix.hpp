#pragma once

#include <memory>
#include <vector>

#include "oracles/simd/block_math.hpp"

namespace attndiff {

constexpr int64_t padded_count(int64_t count) {
  return (count + kColumnStep - 1) / kColumnStep * kColumnStep;
}

/// Zeros, with the room that BlockMath needs in each column.
class PaddedMatrix {
 public:
  /// Columns start on cache lines, an odd number of them apart, so that they spread over the cache.
  PaddedMatrix(int64_t rows, int64_t columns) : stride_(padded_count(rows) + kLine) {
    if (!spares().empty()) {
      storage_ = std::move(spares().back());
      spares().pop_back();
    }
    storage_.assign(stride_ * columns + kLine, 0);
    void* first = storage_.data();
    size_t room = storage_.size() * sizeof(double);
    data_ = static_cast<double*>(std::align(kLine * sizeof(double), 0, first, room));
  }
  ~PaddedMatrix() { spares().push_back(std::move(storage_)); }
  PaddedMatrix(const PaddedMatrix&) = delete;
  PaddedMatrix& operator=(const PaddedMatrix&) = delete;

  double* column(int64_t index) const { return data_ + index * stride_; }
  Columns block(int64_t first_row, int64_t first_column, int64_t rows, int64_t columns) const {
    return {column(first_column) + first_row, rows, columns, stride_};
  }

 private:
  static constexpr int64_t kLine = 8;

  /// A thread keeps its last task's memory. Fresh pages can cost more than a short task's sums.
  static std::vector<std::vector<double>>& spares() {
    thread_local std::vector<std::vector<double>> storages;
    return storages;
  }

  int64_t stride_;
  std::vector<double> storage_;
  double* data_;
};

}  // namespace attndiff
