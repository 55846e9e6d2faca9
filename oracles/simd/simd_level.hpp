#pragma once

#include <string_view>
#include <vector>

#include "oracles/simd/block_math.hpp"
#include "oracles/simd/wide_inputs.hpp"

namespace attndiff {

/// An instruction set for the Eigen oracle. Results differ between them by fp64 rounding.
struct SimdLevel {
  std::string_view name;  // baseline, avx2 or avx512
  const BlockMath* math;
  ReadToken* read_token;
};

/// Those that this CPU runs, the widest last.
std::vector<SimdLevel> usable_simd_levels();

/// The one in use: the widest, or that which ATTNDIFF_SIMD names. Throws InputError if it names
/// none that is usable.
SimdLevel simd_level();

}  // namespace attndiff
