// What a launcher needs to know about where its kernels will run.
#pragma once

#include "runtime/hip_error.hpp"

namespace attndiff {

#ifdef ATTNDIFF_HIP_ON_HOST

inline constexpr bool kOnHost = true;

/// Fixed, so that choices made from it give the same bits on every machine.
inline int compute_unit_count() {
  return 2;
}

inline void use_host_wave_size(int lanes) {
  host::set_wave_size(lanes);
}

#else

inline constexpr bool kOnHost = false;

inline int compute_unit_count() {
  int device = 0;
  int count = 0;
  check_hip(hipGetDevice(&device), "no usable GPU");
  check_hip(hipDeviceGetAttribute(&count, hipDeviceAttributeMultiprocessorCount, device),
            "no usable GPU");
  return count;
}

inline void use_host_wave_size(int /*lanes*/) {}

#endif

}  // namespace attndiff
