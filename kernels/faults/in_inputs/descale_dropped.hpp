#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct DescaleDropped {
  static constexpr Fault kFault{
      .name = "descale-dropped",
      .kind = "descale dropped",
      .summary = "the scales of an 8-bit cache are taken as 1",
      .operators = "attention cached_attention",
      .probe = {.axes = "kv_dtype=fp8-e4m3"},
  };

  static void inflict(Strike& strike) {
    for (const char* name : {"k_scale", "v_scale"}) {
      attndiff_tensor* scales = strike.call.tensor(name);
      if (scales == nullptr) continue;
      auto* copy = strike.scratch<float>(1);
      strike.launch(1, 1, DescaleDropped{copy});
      scales->data = copy;
      std::fill_n(scales->shape, scales->rank, 1);
      std::fill_n(scales->strides, scales->rank, 0);
    }
    strike.run();
  }

  __device__ void operator()(int64_t /*row*/, int64_t /*column*/) const { *scale = 1; }

  float* scale;
};

}  // namespace attndiff::faults
