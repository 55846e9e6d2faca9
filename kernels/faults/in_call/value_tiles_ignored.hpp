#pragma once

#include <utility>

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct ValueTilesIgnored {
  static constexpr Fault kFault{
      .name = "value-tiles-ignored",
      .kind = "engines' forms",
      .summary = "a page of V that is in tiles is read as if it were only transposed",
      .operators = "attention",
      .encoding = "kv_tiles",
      .probe = {.axes = "layout=paged kv_tiles=both"},
  };

  static void inflict(Strike& strike) {
    if (strike.call.integer("kv_tiles") != 0) {
      attndiff_tensor& v = *strike.call.tensor("v");
      v.strides[3] = v.shape[4] *= std::exchange(v.shape[2], 1);
    }
    strike.run();
  }
};

}  // namespace attndiff::faults
