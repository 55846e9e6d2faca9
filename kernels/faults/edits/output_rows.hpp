#pragma once

#include "kernels/builtin/element.hpp"
#include "kernels/faults/strike.hpp"

namespace attndiff::faults {

/// The rows of `out`, as [outer x head, slot].
struct OutputRows {
  explicit OutputRows(const attndiff_tensor& out)
      : tensor(head_tensor(out)),
        format(static_cast<Format>(out.format)),
        outers(out.shape[0]),
        heads(out.shape[1]),
        slots(out.shape[2]),
        channels(out.shape[3]) {}

  __device__ int64_t index(int64_t outer, int64_t head, int64_t slot, int64_t channel) const {
    return tensor.offset(outer, head, slot) + channel * tensor.channel_stride;
  }

  HeadTensor tensor;
  Format format;
  int64_t outers, heads, slots, channels;
};

struct ZeroChannels {
  __device__ void operator()(int64_t outer_and_head, int64_t slot) const {
    const int64_t start =
        out.index(outer_and_head / out.heads, outer_and_head % out.heads, slot, 0);
    for (int64_t c = first; c < out.channels; ++c)
      store_element(out.format, out.tensor.data, start + c * out.tensor.channel_stride, 0);
  }

  OutputRows out;
  int64_t first;
};

inline void zero_last_channels(Strike& strike, int64_t count) {
  const OutputRows out(*strike.call.tensor("out"));
  strike.launch(out.outers * out.heads, out.slots,
                ZeroChannels{out, std::max<int64_t>(out.channels - count, 0)});
}

}  // namespace attndiff::faults
