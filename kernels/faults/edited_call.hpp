#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "kernels/builtin/read_call.hpp"

namespace attndiff::faults {

/// From a tensor's first element to the end of its last.
inline int64_t extent_bytes(const attndiff_tensor& tensor) {
  const auto format = static_cast<Format>(tensor.format);
  int64_t last = 0;
  for (int64_t i = 0; i < tensor.rank; ++i) {
    const int64_t size =
        i == tensor.rank - 1 ? elements_in_row(format, tensor.shape[i]) : tensor.shape[i];
    if (size == 0) return 0;
    last += (size - 1) * tensor.strides[i];
  }
  return (last + 1) * bytes_of(format);
}

/// Dimensions of size 1 keep their strides, which may be 0 to broadcast.
inline void assume_contiguous(attndiff_tensor& tensor) {
  int64_t elements = 1;
  for (int64_t i = tensor.rank - 1; i >= 0; elements *= tensor.shape[i--]) {
    if (tensor.shape[i] > 1) tensor.strides[i] = elements;
  }
}

/// Only between tensors of one shape.
inline void copy_strides(const attndiff_tensor& from, attndiff_tensor& to) {
  if (std::equal(from.shape, from.shape + 4, to.shape)) std::copy_n(from.strides, 4, to.strides);
}

/// A tensor of one dimension, as one column, or of two.
template <typename T>
Table<T> table_of(const attndiff_tensor& tensor) {
  return {static_cast<const T*>(tensor.data), tensor.strides[0],
          tensor.rank == 2 ? tensor.strides[1] : 0};
}

/// A copy of a call whose scalars and tensors can be changed.
class EditedCall {
 public:
  explicit EditedCall(const attndiff_call& original)
      : call_(original),
        scalars_(original.scalars, original.scalars + original.scalar_count),
        tensors_(original.tensors, original.tensors + original.tensor_count) {}

  /// Valid until the next edit.
  attndiff_call get() const {
    attndiff_call call = call_;
    call.size = sizeof call;
    call.scalars = scalars_.data();
    call.scalar_count = static_cast<int64_t>(scalars_.size());
    call.tensors = tensors_.data();
    call.tensor_count = static_cast<int64_t>(tensors_.size());
    return call;
  }

  std::vector<attndiff_tensor>& tensors() { return tensors_; }

  /// Null if the call has none.
  attndiff_tensor* tensor(std::string_view name) {
    for (attndiff_tensor& tensor : tensors_) {
      if (tensor.name == name) return &tensor;
    }
    return nullptr;
  }

  int64_t integer(const char* name, int64_t if_absent = 0) const {
    const attndiff_call call = get();
    return attndiff_integer(&call, name, if_absent);
  }

  double real(const char* name) const {
    const attndiff_call call = get();
    return attndiff_real(&call, name, 0);
  }

  /// `name` must outlive the call.
  void set_integer(const char* name, int64_t value) {
    remove(name);
    scalars_.push_back({name, ATTNDIFF_INTEGER, value, static_cast<double>(value)});
  }

  void set_real(const char* name, double value) {
    remove(name);
    scalars_.push_back({name, ATTNDIFF_REAL, 0, value});
  }

  void remove(std::string_view name) {
    std::erase_if(scalars_, [&](const attndiff_scalar& scalar) { return scalar.name == name; });
    std::erase_if(tensors_, [&](const attndiff_tensor& tensor) { return tensor.name == name; });
  }

 private:
  attndiff_call call_;
  std::vector<attndiff_scalar> scalars_;
  std::vector<attndiff_tensor> tensors_;
};

}  // namespace attndiff::faults
