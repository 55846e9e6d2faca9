#pragma once

#include "kernels/builtin/kv_reader.hpp"
#include "kernels/builtin/tile_shape.hpp"

namespace attndiff {

/// One lane's share of a tile of K or V, on its way from global to shared memory.
template <typename T, typename Shape>
class KvStage {
 public:
  __device__ explicit KvStage(int lane) : key_(lane / kLanesPerKey), turn_(lane % kLanesPerKey) {}

  /// Takes the first tile of `keys`. Slots past their end are never read, and count as zero.
  __device__ __forceinline__ void fetch(const KvReader<T>& reader, KeyRange keys) {
    const T* row = keys.begin + key_ < keys.end ? reader.find(keys.begin + key_) : nullptr;
    ATTNDIFF_UNROLL
    for (int i = 0; i < kPacks; ++i) packs_[i] = reader.load(row, pack_index(i) * kPackChannels);
  }

  __device__ __forceinline__ void publish(typename Shape::Shared& shared) const {
    ATTNDIFF_UNROLL
    for (int i = 0; i < kPacks; ++i) {
      shared.kv[key_][2 * pack_index(i)] = packs_[i].low();
      shared.kv[key_][2 * pack_index(i) + 1] = packs_[i].high();
    }
  }

 private:
  static constexpr int kLanesPerKey = kBlockLanes / Shape::kKeys;
  static constexpr int kPacks = Shape::kChannels / kPackChannels / kLanesPerKey;

  __device__ int pack_index(int i) const { return i * kLanesPerKey + turn_; }

  int key_, turn_;
  Pack<T> packs_[kPacks];
};

}  // namespace attndiff
