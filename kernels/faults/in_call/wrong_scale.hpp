#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct WrongScale {
  static constexpr Fault kFault{
      .name = "wrong-scale",
      .kind = "small losses",
      .summary = "the softmax scale is too large",
      .operators = "attention cached_attention",
      .parameter = {"percent", "by how much", 10, {1, 1000}, {10, 100}},
  };

  static void inflict(Strike& strike) {
    const double scale = strike.call.real("scale");
    strike.call.set_real("scale", scale * static_cast<double>(100 + strike.parameter) / 100);
    strike.run();
  }
};

}  // namespace attndiff::faults
