#pragma once

#include "kernels/builtin/pack.hpp"
#include "kernels/builtin/tile_shape.hpp"

namespace attndiff {

/// One lane's share of a tile of K or V, on its way from global to shared memory. Channels past the
/// head size become zero.
template <typename T, typename Shape>
class KvStage {
 public:
  __device__ KvStage(int lane, int oldest)
      : key_(lane / kLanesPerKey), turn_(lane % kLanesPerKey), oldest_(oldest) {}

  /// Takes the first tile of `keys`. Slots past their end or before the oldest key that a row sees
  /// are never read, and count as zero.
  __device__ __forceinline__ void fetch(const KvReader& reader, KeyRange keys) {
    const bool exists = keys.begin + key_ < keys.end && keys.begin + key_ >= oldest_;
    const Pack<T>* row = exists ? packs_of<T>(reader, reader.find(keys.begin + key_)) : nullptr;
    deferred_ = exists && row == nullptr;
    ATTNDIFF_UNROLL
    for (int i = 0; i < kPacks; ++i) {
      packs_[i] = {};
      if (row != nullptr && pack_index(i) * kPackChannels < reader.tensor.channels) {
        packs_[i] = row[pack_index(i)];
      }
    }
  }

  /// Takes the same arguments as the `fetch` before it.
  __device__ __forceinline__ void publish(const KvReader& reader, KeyRange keys,
                                          typename Shape::Shared& shared) const {
    if (deferred_) {
      const KvRow row = reader.find(keys.begin + key_);
      ATTNDIFF_KEEP_LOOP
      for (int channel = turn_; channel < Shape::kChannels; channel += kLanesPerKey) {
        shared.kv[key_][channel / 4][channel % 4] =
            channel < reader.tensor.channels ? row.at(channel) : 0;
      }
      return;
    }
    ATTNDIFF_UNROLL
    for (int i = 0; i < kPacks; ++i) {
      if (kPacksInRow % kLanesPerKey != 0 && pack_index(i) >= kPacksInRow) continue;
      shared.kv[key_][2 * pack_index(i)] = packs_[i].low();
      shared.kv[key_][2 * pack_index(i) + 1] = packs_[i].high();
    }
  }

 private:
  static constexpr int kLanesPerKey = kBlockLanes / Shape::kKeys;
  static constexpr int kPacksInRow = Shape::kChannels / kPackChannels;
  static constexpr int kPacks = ceil_div(kPacksInRow, kLanesPerKey);

  __device__ int pack_index(int i) const { return i * kLanesPerKey + turn_; }

  int key_, turn_, oldest_;
  /// A quantised, strided or unaligned row is read in `publish`, by one small loop for them all.
  /// The lanes of a key always agree on this.
  bool deferred_ = false;
  Pack<T> packs_[kPacks];
};

}  // namespace attndiff
