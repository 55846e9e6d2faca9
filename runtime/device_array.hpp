#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/device_buffer.hpp"
#include "runtime/target.hpp"

namespace attndiff {

/// Device memory that grows when it must and is otherwise used again. Work goes on the default
/// stream, and failures throw HipError.
template <typename T>
class DeviceArray {
 public:
  /// Room for `count` elements. Growing loses the contents.
  T* reserve(int64_t count) {
    if (count > capacity_) {
      release();
      memory_ = allocate_on_device(count * sizeof(T));
      capacity_ = count;
    }
    return data();
  }

  std::span<const T> upload(std::span<const T> values) {
    if (values.empty()) return {};
    copy_to_device(reserve(std::ssize(values)), values.data(), values.size_bytes(), nullptr);
    return {data(), values.size()};
  }

  void download(std::span<T> values, int64_t first = 0) const {
    if (!values.empty()) copy_to_host(values.data(), data() + first, values.size_bytes(), nullptr);
  }

  void release() {
    memory_.reset();
    capacity_ = 0;
  }

  T* data() const { return static_cast<T*>(memory_.get()); }
  int64_t bytes() const { return capacity_ * static_cast<int64_t>(sizeof(T)); }

 private:
  DeviceBuffer memory_;
  int64_t capacity_ = 0;
};

}  // namespace attndiff
