#pragma once

#include "runtime/device_array.hpp"

namespace attndiff {

/// Panels differ a little in size, and to grow an array is to wait for the device.
template <typename T>
T* reserve_generously(DeviceArray<T>& array, int64_t count) {
  const bool fits = count * static_cast<int64_t>(sizeof(T)) <= array.bytes();
  return array.reserve(fits ? count : count + count / 8);
}

struct CacheLine {
  uint8_t bytes[128];
};

/// An array that needs room, and the pointer that is to be told where. It is null if it is empty.
template <typename T>
struct Part {
  Part(T*& where, int64_t elements) : pointer(where), count(elements) {}

  int64_t lines() const { return (count * sizeof(T) + sizeof(CacheLine) - 1) / sizeof(CacheLine); }

  T*& pointer;
  int64_t count;
};

/// One allocation for several arrays, since each costs as much time as a small panel.
class Scratch {
 public:
  template <typename... T>
  void divide(Part<T>... parts) {
    CacheLine* next = reserve_generously(lines_, (parts.lines() + ...));
    ((parts.pointer = parts.count > 0 ? reinterpret_cast<T*>(next) : nullptr,
      next += parts.lines()),
     ...);
  }

  int64_t bytes() const { return lines_.bytes(); }
  void release() { lines_.release(); }

 private:
  DeviceArray<CacheLine> lines_;
};

}  // namespace attndiff
