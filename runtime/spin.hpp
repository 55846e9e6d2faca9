#pragma once

#include "runtime/hip.hpp"

namespace attndiff {

/// Keeps the calling GPU thread busy for about 10 ms.
__device__ inline void spin_for_a_while() {
#if defined(__CUDACC__)
  constexpr long long kTicks = 20'000'000;
  const auto now = [] { return clock64(); };
#else
  // On gfx11 clock64() has 20 bits. This one has 64 everywhere, and runs at 25 or 100 MHz.
  constexpr long long kTicks = 1'000'000;
  const auto now = [] { return wall_clock64(); };
#endif
  const long long start = now();
  while (now() - start < kTicks) {
  }
}

}  // namespace attndiff
