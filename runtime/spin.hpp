#pragma once

#include "runtime/hip.hpp"

namespace attndiff {

/// Reads a clock until it has advanced by `ticks`, or has been read that many times more. The
/// second limit ends the wait on a clock that stands still or wraps, as a simulator's may.
template <typename Clock>
__device__ void spin_for_ticks(long long ticks, Clock now) {
  const long long start = now();
  for (long long reads = 0; reads < ticks; ++reads) {
    if (now() - start >= ticks) return;
  }
}

#ifndef ATTNDIFF_HIP_ON_HOST
/// Keeps the calling GPU thread busy for about 10 ms.
__device__ inline void spin_for_a_while() {
#if defined(__CUDACC__)
  spin_for_ticks(20'000'000, [] { return clock64(); });
#else
  // On gfx11 clock64() has 20 bits. This one has 64 everywhere, and runs at 25 or 100 MHz.
  spin_for_ticks(1'000'000, [] { return wall_clock64(); });
#endif
}
#endif

}  // namespace attndiff
