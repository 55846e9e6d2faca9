#pragma once

#include "kernels/builtin/element.hpp"
#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct StoreNegated {
  __device__ void operator()(int64_t /*row*/, int64_t /*column*/) const {
    store_element(format, data, index, -load_element(format, data, 0));
  }

  Format format;
  void* data;
  int64_t index;
};

/// Stores minus the tensor's first element at that index.
inline void write_astray(Strike& strike, const attndiff_tensor& tensor, int64_t index) {
  strike.launch(1, 1, StoreNegated{static_cast<Format>(tensor.format), tensor.data, index});
}

}  // namespace attndiff::faults
