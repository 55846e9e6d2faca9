#pragma once

#include "kernels/faults/edits/stray_write.hpp"

namespace attndiff::faults {

struct WritePastOutput {
  static constexpr Fault kFault{
      .name = "write-past-output",
      .kind = "stray write",
      .summary = "one element is written just past the output",
      .operators = "attention cached_attention",
  };

  static void inflict(Strike& strike) {
    strike.run();
    const attndiff_tensor& out = *strike.call.tensor("out");
    write_astray(strike, out, extent_bytes(out) / bytes_of(static_cast<Format>(out.format)));
  }
};

}  // namespace attndiff::faults
