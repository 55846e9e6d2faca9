#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct ScaleAndShift {
  __device__ void operator()(int64_t row, int64_t /*column*/) const {
    to[row] = from.at(row) * factor + shift;
  }

  Table<float> from;
  float* to;
  float factor, shift;
};

inline void edit_sinks(Strike& strike, double factor, double shift) {
  attndiff_tensor* sinks = strike.call.tensor("sinks");
  if (sinks == nullptr) return;
  auto* copy = strike.scratch<float>(sinks->shape[0]);
  strike.launch(sinks->shape[0], 1,
                ScaleAndShift{table_of<float>(*sinks), copy, static_cast<float>(factor),
                              static_cast<float>(shift)});
  sinks->data = copy;
  sinks->strides[0] = 1;
}

}  // namespace attndiff::faults
