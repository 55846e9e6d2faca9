#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct TopKIndexWraps {
  static constexpr Fault kFault{
      .name = "top-k-index-wraps",
      .kind = "sparse: top-k wrong past a length",
      .summary = "selected indices are taken modulo a limit",
      .operators = "top_k",
      .parameter = {"limit", "in rows", 1024, {1, kAnyCount}, {512, 2048}},
      .probe = {.options = "limit=512"},
  };

  static void inflict(Strike& strike) {
    strike.run();
    const attndiff_tensor& written = *strike.call.tensor("indices");
    strike.launch(written.shape[0], written.shape[1],
                  TopKIndexWraps{static_cast<int32_t*>(written.data), written.strides[0],
                                 static_cast<int32_t>(strike.parameter)});
  }

  __device__ void operator()(int64_t token, int64_t entry) const {
    int32_t& index = indices[token * stride + entry];
    if (index >= limit) index %= limit;
  }

  int32_t* indices;
  int64_t stride;
  int32_t limit;
};

}  // namespace attndiff::faults
