#pragma once

#include "kernels/faults/edits/values.hpp"

namespace attndiff::faults {

struct RopeCosineDropped {
  static constexpr Fault kFault{
      .name = "rope-cosine-dropped",
      .kind = "wrong rotation",
      .summary = "RoPE drops the cosine term wherever the sine is not 0",
      .operators = "cached_attention",
      .probe = {.axes = "heads=1 window=16 rope=half"},
  };

  static void inflict(Strike& strike) {
    if (const attndiff_tensor* table = strike.call.tensor("rope_sin"))
      misread_values(strike, "rope_cos", RopeCosineDropped{table->data});
    strike.run();
  }

  __device__ float operator()(const Values& from, int64_t index) const {
    return load_element(from.format, sines, index) != 0 ? 0 : from.at(index);
  }

  const void* sines;
};

}  // namespace attndiff::faults
