// Device memory that outlives a call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>

#include "runtime/hip_error.hpp"

namespace attndiff {

using DeviceBuffer = std::shared_ptr<void>;

#ifdef ATTNDIFF_HIP_ON_HOST

inline DeviceBuffer allocate_on_device(size_t bytes) {
  return {::operator new(bytes), [](void* pointer) { ::operator delete(pointer); }};
}

/// Waits for earlier work on `stream`, and for the copy.
inline void copy_to_device(void* target, const void* source, size_t bytes, hipStream_t /*stream*/) {
  std::memcpy(target, source, bytes);
}

/// Makes copies to and from that memory quicker for as long as the result lives, if the runtime
/// can.
inline DeviceBuffer pin_on_host(std::span<uint8_t> /*bytes*/) {
  return nullptr;
}

#else

inline DeviceBuffer allocate_on_device(size_t bytes) {
  void* memory = nullptr;
  check_hip(hipMalloc(&memory, bytes), "allocating");
  return {memory, [](void* pointer) { static_cast<void>(hipFree(pointer)); }};
}

inline void copy_to_device(void* target, const void* source, size_t bytes, hipStream_t stream) {
  check_hip(hipMemcpyAsync(target, source, bytes, hipMemcpyHostToDevice, stream),
            "copying to the device");
  check_hip(hipStreamSynchronize(stream), "copying to the device");
}

inline DeviceBuffer pin_on_host(std::span<uint8_t> bytes) {
  if (bytes.empty()) return nullptr;
  if (hipHostRegister(bytes.data(), bytes.size(), hipHostRegisterDefault) == hipSuccess)
    return {bytes.data(), [](void* pointer) { static_cast<void>(hipHostUnregister(pointer)); }};
  static_cast<void>(hipGetLastError());
  return nullptr;
}

#endif

}  // namespace attndiff
