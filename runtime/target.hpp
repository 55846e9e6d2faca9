// What a launcher needs to know about where its kernels will run.
#pragma once

#include <cstddef>
#include <cstring>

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

/// Waits for earlier work on `stream`, and for the copy.
inline void copy_to_host(void* target, const void* source, size_t bytes, hipStream_t /*stream*/) {
  std::memcpy(target, source, bytes);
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

inline void copy_to_host(void* target, const void* source, size_t bytes, hipStream_t stream) {
  check_hip(hipMemcpyAsync(target, source, bytes, hipMemcpyDeviceToHost, stream),
            "copying to the host");
  check_hip(hipStreamSynchronize(stream), "copying to the host");
}

#endif

}  // namespace attndiff
