#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct FnuzReadAsOcp {
  static constexpr Fault kFault{
      .name = "fnuz-read-as-ocp",
      .kind = "FNUZ read as OCP",
      .summary = "an FNUZ cache is read as OCP",
      .operators = "attention",
      .probe = {.axes = "kv_dtype=fp8-e4m3-fnuz"},
  };

  static void inflict(Strike& strike) {
    EditedCall& call = strike.call;
    const int32_t given = call.tensor("k")->format;
    if (given == ATTNDIFF_FP8_E4M3_FNUZ || given == ATTNDIFF_FP8_E5M2_FNUZ) {
      const int32_t ocp = given == ATTNDIFF_FP8_E4M3_FNUZ ? ATTNDIFF_FP8_E4M3 : ATTNDIFF_FP8_E5M2;
      call.tensor("k")->format = call.tensor("v")->format = ocp;
      call.set_integer("kv_format", ocp);
    }
    strike.run();
  }
};

}  // namespace attndiff::faults
