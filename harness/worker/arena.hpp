#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "harness/worker/device.hpp"

namespace attndiff {

/// NaN in fp16, in bf16 and, doubled, in fp32. No arithmetic makes this payload, so it tells an
/// element that was never written from one that was computed as NaN.
inline constexpr uint16_t kPoison = 0x7FA5;

/// One case's buffers, in one allocation that later cases reuse, with poisoned guard bands between.
class Arena {
 public:
  explicit Arena(const Device& device) : device_(device) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() { release(); }

  /// Plans a buffer, and returns its index. Pointers are valid only after commit().
  size_t add(std::string name, uint64_t bytes);
  /// Throws RunFailure if the buffers do not fit.
  void commit();
  /// Forgets the buffers, and gives a large allocation back, since other workers share the device.
  void clear();

  std::byte* pointer(size_t buffer) const { return base_ + buffers_[buffer].offset; }
  uint64_t bytes(size_t buffer) const { return buffers_[buffer].bytes; }
  void poison(size_t buffer) const;

  /// Where a guard band was first overwritten; empty if all are intact.
  std::string guard_damage() const;

 private:
  struct Buffer {
    std::string name;
    uint64_t offset;
    uint64_t bytes;
  };

  /// The band before a buffer, or after the last.
  struct Band {
    uint64_t offset;
    uint64_t bytes;
  };

  Band band(size_t index) const;
  void poison(uint64_t offset, uint64_t bytes) const;
  void release();

  Device device_;
  std::byte* base_ = nullptr;
  uint64_t capacity_ = 0;
  std::vector<Buffer> buffers_;
};

}  // namespace attndiff
