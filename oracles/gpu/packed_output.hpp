#pragma once

#include "oracles/judge_row.hpp"
#include "oracles/row_tiles.hpp"
#include "runtime/hip.hpp"

namespace attndiff {

/// An implementation's output, in the device's memory.
struct PackedOutput {
  PackedRows packing;
  const uint8_t* bytes;

  __device__ OutputRow row(const ProblemView& problem, int64_t number) const {
    const auto* lse = reinterpret_cast<const float*>(bytes + packing.lse_offset()) + number;
    return {problem.out_format(), bytes + number * packing.row_bytes,
            packing.with_lse ? lse : nullptr, problem.out_scale};
  }
};

}  // namespace attndiff
