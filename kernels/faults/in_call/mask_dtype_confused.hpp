#pragma once

#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

struct MaskDtypeConfused {
  static constexpr Fault kFault{
      .name = "mask-dtype-confused",
      .kind = "mask dtype confusion",
      .summary = "a mask at least as wide as q is read in the dtype of q",
      .operators = "attention",
      .probe = {.axes = "mask=additive mask_dtype=fp32"},
  };

  /// A narrower mask would be read past its end.
  static void inflict(Strike& strike) {
    attndiff_tensor* mask = strike.call.tensor("mask");
    const int32_t format = strike.call.tensor("q")->format;
    const auto bytes = [](int32_t of) { return bytes_of(static_cast<Format>(of)); };
    if (mask != nullptr && bytes(mask->format) >= bytes(format)) mask->format = format;
    strike.run();
  }
};

}  // namespace attndiff::faults
