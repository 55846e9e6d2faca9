#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct SparseFnuzReadAsOcp {
  static constexpr Fault kFault{
      .name = "sparse-fnuz-read-as-ocp",
      .kind = "FNUZ read as OCP",
      .summary = "FNUZ records are read as OCP",
      .operators = "sparse_attention",
      .probe = {.axes = "top_k=128 cache_fp8=fnuz"},
  };

  static void inflict(Strike& strike) {
    strike.call.remove("cache_fnuz");
    strike.call.remove("window_fnuz");
    strike.run();
  }
};

}  // namespace attndiff::faults
