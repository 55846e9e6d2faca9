// Finds and loads keys and values in any layout.
#pragma once

#include <cstdint>

#include "kernels/builtin/query_tile.hpp"
#include "runtime/float4.hpp"

namespace attndiff {

inline constexpr int kPackChannels = 8;

/// Eight channels as they were stored. They are converted later, so that a load can be in flight
/// while the lane computes.
template <typename T>
struct alignas(16) Pack {
  __device__ __forceinline__ Float4 low() const { return unpack4(T{}, words); }
  __device__ __forceinline__ Float4 high() const { return unpack4(T{}, words + sizeof(T)); }

  uint32_t words[2 * sizeof(T)];
};

/// Reads K or V for one query tile.
template <typename T>
struct KvReader {
  __device__ __forceinline__ const T* find(int64_t key) const {
    if (args.page_table.data == nullptr) {
      return tensor.row<const T>(tile.keys.outer, tile.kv_head, tile.keys.first_slot + key);
    }
    // Paged lengths are int32, and a 64-bit division is slow on a GPU.
    const auto index = static_cast<uint32_t>(key);
    return tensor.row<const T>(args.page_table.at(tile.sequence, index / args.page_size),
                               tile.kv_head, index % args.page_size);
  }

  /// Channels past the head size are zero, and so is all of a null row.
  __device__ __forceinline__ Pack<T> load(const T* row, int first_channel) const {
    Pack<T> pack{};
    if (row == nullptr || first_channel >= args.head_dim) return pack;
    if (tensor.channel_stride == 1 && first_channel + kPackChannels <= args.head_dim &&
        reinterpret_cast<uintptr_t>(row) % alignof(Pack<T>) == 0) {
      return *reinterpret_cast<const Pack<T>*>(row + first_channel);
    }
    ATTNDIFF_UNROLL
    for (int i = 0; i < kPackChannels; ++i) {
      if (first_channel + i >= args.head_dim) continue;
      const T value = row[(first_channel + i) * tensor.channel_stride];
      if constexpr (sizeof(T) == 4) {
        pack.words[i] = bits_of(value);
      } else {
        pack.words[i / 2] |= uint32_t{value.bits} << (i % 2 * 16);
      }
    }
    return pack;
  }

  const AttentionArgs& args;
  const HeadTensor& tensor;
  const QueryTile& tile;
};

}  // namespace attndiff
