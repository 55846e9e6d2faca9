// A call put together by hand, for what a Scenario cannot say.
#pragma once

#include <deque>
#include <vector>

#include "attndiff/plugin.h"
#include "numeric/formats.hpp"

namespace attndiff::testing {

class DenseCall {
 public:
  explicit DenseCall(const char* op) : op_(op) {}
  /// A copy's tensors would point into the original.
  DenseCall(DenseCall&&) noexcept = default;

  /// Adds a row-major tensor of zeros.
  template <typename T>
  T* add(const char* name, Format format, std::vector<int64_t> shape) {
    attndiff_tensor tensor{
        name, nullptr, static_cast<int32_t>(format), ATTNDIFF_INOUT, std::ssize(shape), {}, {}};
    int64_t elements = 1;
    for (int64_t i = tensor.rank - 1; i >= 0; --i) {
      tensor.shape[i] = shape[i];
      tensor.strides[i] = elements;
      elements *= i == tensor.rank - 1 ? elements_in_row(format, shape[i]) : shape[i];
    }
    tensor.data = buffers_.emplace_back(elements * bytes_of(format)).data();
    tensors_.push_back(tensor);
    return static_cast<T*>(tensor.data);
  }

  /// Adds an fp32 tensor of values from -1 to 1, which depend only on their index and the name.
  float* add_noise(const char* name, const std::vector<int64_t>& shape) {
    auto* values = add<float>(name, Format::fp32, shape);
    for (size_t i = 0; i < buffers_.back().size() / sizeof(float); ++i) {
      values[i] = static_cast<float>((i * i * 31 + i * name[0]) % 2001) / 1000 - 1;
    }
    return values;
  }

  void set(const char* name, int64_t value) {
    scalars_.push_back({name, ATTNDIFF_INTEGER, value, static_cast<double>(value)});
  }

  void set_real(const char* name, double value) {
    scalars_.push_back({name, ATTNDIFF_REAL, 0, value});
  }

  std::vector<unsigned char> bytes(const char* name) const {
    const attndiff_call whole = call();
    return buffers_[attndiff_find_tensor(&whole, name) - whole.tensors];
  }

  attndiff_call call() const {
    return {sizeof(attndiff_call),
            op_,
            scalars_.data(),
            std::ssize(scalars_),
            tensors_.data(),
            std::ssize(tensors_),
            nullptr,
            0,
            nullptr};
  }

 private:
  const char* op_;
  std::vector<attndiff_scalar> scalars_;
  std::vector<attndiff_tensor> tensors_;
  std::deque<std::vector<unsigned char>> buffers_;
};

}  // namespace attndiff::testing
