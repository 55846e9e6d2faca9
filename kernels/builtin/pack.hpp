// The fast way to read a key or a value: eight channels in one load.
#pragma once

#include <cstdint>

#include "kernels/builtin/kv_reader.hpp"
#include "runtime/float4.hpp"

namespace attndiff {

inline constexpr int kPackChannels = 8;

/// Eight channels as they were stored. They are converted later, so that a load can be in flight
/// while the lane computes.
template <typename T>
struct alignas(16) Pack {
  static constexpr int kWords = kPackChannels * sizeof(T) / sizeof(uint32_t);

  __device__ __forceinline__ Float4 low() const { return unpack4(T{}, words); }
  __device__ __forceinline__ Float4 high() const { return unpack4(T{}, words + kWords / 2); }

  uint32_t words[kWords];
};

/// The row as whole packs of T, which is the type of q. Null if it is not stored that way.
template <typename T>
__device__ __forceinline__ const Pack<T>* packs_of(const KvReader& reader, const KvRow& row) {
  const bool packed = row.format == reader.args.format && row.channel_stride == 1 &&
                      reader.tensor.channels % kPackChannels == 0 &&
                      reinterpret_cast<uintptr_t>(row.data) % alignof(Pack<T>) == 0;
  return packed ? reinterpret_cast<const Pack<T>*>(row.data) : nullptr;
}

}  // namespace attndiff
