#pragma once

#include "kernels/builtin/element.hpp"
#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

/// The elements of a floating-point tensor as they lie in memory, gaps included.
struct Values {
  __device__ float at(int64_t index) const { return load_element(format, data, index); }

  Format format;
  const void* data;
};

template <typename Misread>
struct MisreadValues {
  __device__ void operator()(int64_t /*row*/, int64_t index) const {
    store_element(from.format, to, index, misread(from, index));
  }

  Misread misread;
  Values from;
  void* to;
};

/// Replaces the tensor, if the call has it and it is not boolean, with one of `misread(from,
/// index)` that has the same strides.
template <typename Misread>
void misread_values(Strike& strike, const char* name, Misread misread) {
  attndiff_tensor* tensor = strike.call.tensor(name);
  if (tensor == nullptr || tensor->format == ATTNDIFF_BOOL) return;
  const auto format = static_cast<Format>(tensor->format);
  void* copy = strike.scratch<uint8_t>(extent_bytes(*tensor));
  strike.launch(1, extent_bytes(*tensor) / bytes_of(format),
                MisreadValues<Misread>{misread, {format, tensor->data}, copy});
  tensor->data = copy;
}

}  // namespace attndiff::faults
