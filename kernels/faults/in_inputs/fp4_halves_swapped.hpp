#pragma once

#include "kernels/faults/edits/copies.hpp"

namespace attndiff::faults {

struct Fp4HalvesSwapped {
  static constexpr Fault kFault{
      .name = "fp4-halves-swapped",
      .kind = "engines' forms",
      .summary = "the two channels in each byte of an fp4 V change places",
      .operators = "attention",
      .encoding = "k_block_scales",
      .probe = {.axes = "kv_dtype=nvfp4"},
  };

  static void inflict(Strike& strike) {
    attndiff_tensor& v = *strike.call.tensor("v");
    if (is_fp4(static_cast<Format>(v.format))) {
      move_to_scratch(strike, v);
      strike.launch(1, extent_bytes(v), Fp4HalvesSwapped{static_cast<uint8_t*>(v.data)});
    }
    strike.run();
  }

  __device__ void operator()(int64_t /*row*/, int64_t byte) const {
    codes[byte] = static_cast<uint8_t>(codes[byte] << 4 | codes[byte] >> 4);
  }

  uint8_t* codes;
};

}  // namespace attndiff::faults
