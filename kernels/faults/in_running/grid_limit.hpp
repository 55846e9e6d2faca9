#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct GridLimit {
  static constexpr Fault kFault{
      .name = "grid-limit",
      .kind = "grid limit",
      .summary = "nothing is launched if batch or heads is past 65,535",
      .operators = "attention cached_attention",
      .parameter = {"limit", "of the grid", 65535, {1, kAnyCount}},
      .probe = {.axes = "heads=64k window=16",
                .small_axes = "heads=256",
                .small_options = "limit=255",
                .needs_large_case = true},
  };

  static void inflict(Strike& strike) {
    const attndiff_tensor& q = *strike.call.tensor("q");
    const attndiff_tensor* sums = strike.call.tensor("cu_seqlens_q");
    const int64_t packed_batch = sums != nullptr ? sums->shape[0] - 1 : 0;
    if (std::max({q.shape[0], packed_batch, q.shape[1]}) <= strike.parameter) strike.run();
  }
};

}  // namespace attndiff::faults
