// A call to the operator "attention", as plain data that a kernel takes by value.
#pragma once

#include <cstdint>

#include "kernels/builtin/dropout.hpp"
#include "kernels/builtin/element.hpp"
#include "kernels/builtin/mask.hpp"
#include "numeric/byte_formats.hpp"
#include "numeric/formats.hpp"

namespace attndiff {

inline constexpr int kLargestHeadDim = 576;
inline constexpr int kLargestValueDim = 512;

ATTNDIFF_HOST_DEVICE constexpr int64_t ceil_div(int64_t a, int64_t b) {
  return (a + b - 1) / b;
}

/// [outer, head, slot, channel], where `outer` is a sequence or a page.
struct HeadTensor {
  /// In elements.
  ATTNDIFF_HOST_DEVICE int64_t offset(int64_t outer, int64_t head, int64_t slot) const {
    return outer * outer_stride + head * head_stride + slot * slot_stride;
  }

  template <typename T>
  ATTNDIFF_HOST_DEVICE T* row(int64_t outer, int64_t head, int64_t slot) const {
    return static_cast<T*>(data) + offset(outer, head, slot);
  }

  void* data;
  int64_t outer_stride, head_stride, slot_stride, channel_stride;
};

/// K or V. Read it through a KvReader, which knows about pages and formats.
struct KvTensor : HeadTensor {
  HeadTensor scales;  // its last dimension counts groups of 32 channels
  int channels;
  HeadTensor block_scales{};  // of fp4
  /// In a cache of tiles, 2^channel_bits channels or `slot_run` slots are contiguous, and the
  /// stride is that of such a run.
  int channel_bits = 0;
  uint32_t slot_run = 0;
};

/// A tensor of one or two dimensions. `data` is null if the call has none.
template <typename T>
struct Table {
  ATTNDIFF_HOST_DEVICE T at(int64_t row, int64_t column = 0) const {
    return data[row * row_stride + column * column_stride];
  }

  const T* data;
  int64_t row_stride, column_stride;
};

/// Where a sequence's queries, or its keys, lie in their tensor.
struct Tokens {
  int64_t outer, first_slot, length;
};

struct TokenLayout {
  ATTNDIFF_HOST_DEVICE Tokens of(int64_t sequence) const {
    if (prefix_sums.data != nullptr) {
      return {0, prefix_sums.at(sequence), prefix_sums.at(sequence + 1) - prefix_sums.at(sequence)};
    }
    return {sequence, starts.data != nullptr ? starts.at(sequence) : 0,
            lengths.data != nullptr ? lengths.at(sequence) : longest};
  }

  Table<int32_t> lengths, starts, prefix_sums;
  int64_t longest;
};

/// A tensor that the call lacks has null data. So has every tensor until `enqueue`.
struct AttentionArgs {
  Format format;  // of whichever of q and out is not fp8
  Format kv_format;
  int head_dim, v_head_dim;
  int64_t batch, kv_heads;
  int64_t group;  // query heads for each KV head
  HeadTensor q;
  KvTensor k, v;
  HeadTensor out;
  HeadTensor lse;  // fp32, with one channel
  TokenLayout q_layout, kv_layout;
  Table<int32_t> page_table;
  uint32_t page_size;
  Table<float> sinks, alibi_slopes;
  float scale;
  float softcap;  // 0 for none
  Mask mask;
  HeadTensor mask_tensor;  // [sequence, head, token, key]
  Format mask_format;
  int64_t splits;  // 0 leaves the choice to the kernel

  /// Where each sequence starts in a page table that is one list, with a row stride of 0.
  Table<int32_t> first_pages{};
  bool mask_is_tree = false;  // so its keys count from the first query's own
  /// Of an fp8 q or out. Where they are fp8, their own formats.
  Table<float> q_scale{}, out_scale{};
  Format q_format = Format::fp32, out_format = Format::fp32;
  Dropout dropout{};

  ATTNDIFF_HOST_DEVICE float query(int64_t row_offset, int channel) const {
    const int64_t index = row_offset + channel * q.channel_stride;
    if (!is_scaled_byte(q_format)) return load_element(format, q.data, index);
    return decode_byte(q_format, static_cast<const uint8_t*>(q.data)[index]) * q_scale.at(0);
  }
};

/// How many keys an average row of the longest sequence sees, roughly.
inline double mean_visible_keys(const AttentionArgs& args) {
  constexpr int kSamples = 64;
  const int64_t q_len = args.q_layout.longest;
  const int64_t kv_len = args.kv_layout.longest;
  double sum = 0;
  for (int i = 0; i < kSamples; ++i) {
    const int64_t position = args.mask.position(q_len - 1 - q_len * i / kSamples, q_len, kv_len);
    sum += static_cast<double>(args.mask.keys_seen(position, position, kv_len).size());
  }
  return sum / kSamples;
}

}  // namespace attndiff
