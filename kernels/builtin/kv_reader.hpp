// Finds and reads keys and values in any layout and format.
#pragma once

#include <cstdint>

#include "kernels/builtin/attention_args.hpp"
#include "kernels/builtin/element.hpp"
#include "numeric/byte_formats.hpp"
#include "numeric/fp4.hpp"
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
    if (is_fp4(format)) {
      return decode_fp4(data, channel) * scale(channel) *
             decode_fp4_scale(format, block_scales[channel / fp4_block_channels(format)]);
    }
    if (is_scaled_byte(format)) return decode_byte(format, data[index(channel)]) * scale(channel);
    return load_element(format, data, index(channel));
  }

  ATTNDIFF_HOST_DEVICE int64_t index(int channel) const {
    return (channel >> channel_bits) * channel_stride + (channel & ((1 << channel_bits) - 1));
  }

  /// In any format that is not in blocks.
  ATTNDIFF_HOST_DEVICE void store(int channel, float value) const {
    if (is_scaled_byte(format)) {
      data[index(channel)] = encode_byte(format, value / scale(channel));
    } else {
      store_element(format, data, index(channel), value);
    }
  }

  Format format = Format::fp32;
  uint8_t* data = nullptr;
  int64_t channel_stride = 0;
  const float* scales = nullptr;
  int64_t scale_stride = 0;
  const uint8_t* block_scales = nullptr;
  int channel_bits = 0;
};

ATTNDIFF_HOST_DEVICE inline KvRow kv_row(const KvTensor& tensor, Format format, int64_t outer,
                                         int64_t head, int64_t slot) {
  const auto in_page = static_cast<uint32_t>(slot);
  const int64_t offset =
      tensor.slot_run == 0
          ? tensor.offset(outer, head, slot)
          : tensor.offset(outer, head, in_page / tensor.slot_run) + in_page % tensor.slot_run;
  // With no scales, a pointer and its strides are all 0.
  return {format,
          static_cast<uint8_t*>(tensor.data) + offset * bytes_of(format),
          tensor.channel_stride,
          tensor.scales.row<const float>(outer, head, slot),
          tensor.scales.channel_stride,
          tensor.block_scales.row<const uint8_t>(outer, head, slot),
          tensor.channel_bits};
}

/// K or V of one KV head of one sequence. Keys count from the start of the sequence.
struct KvReader {
  ATTNDIFF_HOST_DEVICE KvRow find(int64_t key) const {
    int64_t outer = keys.outer;
    int64_t slot = keys.first_slot + key;
    if (args.page_table.data != nullptr) {
      // Paged lengths are int32, and a 64-bit division is slow on a GPU.
      const auto index = static_cast<uint32_t>(key);
      const int64_t first = args.first_pages.data != nullptr ? args.first_pages.at(sequence) : 0;
      outer = args.page_table.at(sequence, first + index / args.page_size);
      slot = index % args.page_size;
    }
    return kv_row(tensor, args.kv_format, outer, kv_head, slot);
  }

  ATTNDIFF_HOST_DEVICE float at(int64_t key, int channel) const { return find(key).at(channel); }

  const AttentionArgs& args;
  const KvTensor& tensor;  // args.k or args.v
  int64_t sequence, kv_head;
  Tokens keys;  // args.kv_layout.of(sequence)
};

}  // namespace attndiff
