#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct LatentValueShifted {
  static constexpr Fault kFault{
      .name = "latent-value-shifted",
      .kind = "engines' forms",
      .summary = "a V that is part of K is read from K's last channels",
      .operators = "attention",
      .probe = {.axes = "v_in_k=true v_head_dim=24"},
  };

  static void inflict(Strike& strike) {
    const attndiff_tensor& k = *strike.call.tensor("k");
    attndiff_tensor& v = *strike.call.tensor("v");
    if (strike.is_live() && v.data == k.data) {
      v.data = static_cast<char*>(v.data) +
               (k.shape[3] - v.shape[3]) * bytes_of(static_cast<Format>(v.format));
    }
    strike.run();
  }
};

}  // namespace attndiff::faults
