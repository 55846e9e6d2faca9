#pragma once

#include "kernels/faults/edits/lengths.hpp"

namespace attndiff::faults {

struct LengthsModulo {
  static constexpr Fault kFault{
      .name = "lengths-modulo",
      .kind = "batch index wrap",
      .summary = "sequence b reads the length of sequence b mod 32, unless it has left padding",
      .operators = "attention",
      .parameter = {"sequences", "in place of 32", 32, {1, kAnyCount}},
      .probe = {.axes = "batch=3 layout=right-padded", .options = "sequences=2"},
  };

  static void inflict(Strike& strike) {
    edit_lengths(strike, LengthsModulo{strike.parameter});
    strike.run();
  }

  __device__ int64_t operator()(const Indices& from, int64_t row, int64_t column) const {
    return from.at(row % sequences, column);
  }

  int64_t sequences;
};

}  // namespace attndiff::faults
