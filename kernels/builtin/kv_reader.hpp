// Finds and reads keys and values in any layout and format.
#pragma once

#include <cstdint>

#include "kernels/builtin/attention_args.hpp"
#include "kernels/builtin/element.hpp"
#include "numeric/byte_formats.hpp"
#include "numeric/ggml_blocks.hpp"

namespace attndiff {

/// One key or one value, where it is stored.
struct KvRow {
  /// The ggml block that holds a channel.
  ATTNDIFF_HOST_DEVICE uint8_t* block(int channel) const {
    return data + channel / kBlockChannels * channel_stride * bytes_of(format);
  }

  /// For the 8-bit formats.
  ATTNDIFF_HOST_DEVICE float scale(int channel) const {
    return scales != nullptr ? scales[channel / kBlockChannels * scale_stride] : 1;
  }

  ATTNDIFF_HOST_DEVICE float at(int channel) const {
    if (is_ggml_block(format)) {
      return decode_block_value(format, block(channel), channel % kBlockChannels);
    }
    const int64_t index = channel * channel_stride;
    if (is_scaled_byte(format)) return decode_byte(format, data[index]) * scale(channel);
    return load_element(format, data, index);
  }

  Format format = Format::fp32;
  uint8_t* data = nullptr;
  int64_t channel_stride = 0;
  const float* scales = nullptr;
  int64_t scale_stride = 0;
};

/// K or V of one KV head of one sequence. Keys count from the start of the sequence.
struct KvReader {
  ATTNDIFF_HOST_DEVICE KvRow find(int64_t key) const {
    int64_t outer = keys.outer;
    int64_t slot = keys.first_slot + key;
    if (args.page_table.data != nullptr) {
      // Paged lengths are int32, and a 64-bit division is slow on a GPU.
      const auto index = static_cast<uint32_t>(key);
      outer = args.page_table.at(sequence, index / args.page_size);
      slot = index % args.page_size;
    }
    const int64_t byte = tensor.offset(outer, kv_head, slot) * bytes_of(args.kv_format);
    // With no scales, the pointer and its strides are all 0.
    return {args.kv_format, static_cast<uint8_t*>(tensor.data) + byte, tensor.channel_stride,
            tensor.scales.row<const float>(outer, kv_head, slot), tensor.scales.channel_stride};
  }

  ATTNDIFF_HOST_DEVICE float at(int64_t key, int channel) const { return find(key).at(channel); }

  const AttentionArgs& args;
  const KvTensor& tensor;  // args.k or args.v
  int64_t sequence, kv_head;
  Tokens keys;  // args.kv_layout.of(sequence)
};

}  // namespace attndiff
