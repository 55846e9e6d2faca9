// Faults that spoil what the wrapped plug-in has written.
#pragma once

#include "kernels/builtin/element.hpp"
#include "kernels/faults/input_edits.hpp"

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
    const int64_t step = out.tensor.channel_stride;
    bool zeroes = !only_with_nan;
    for (int64_t c = 0; c < out.channels && !zeroes; ++c)
      zeroes = __builtin_isnan(load_element(out.format, out.tensor.data, start + c * step));
    for (int64_t c = first; c < out.channels && zeroes; ++c)
      store_element(out.format, out.tensor.data, start + c * step, 0);
  }

  OutputRows out;
  int64_t first;
  bool only_with_nan;
};

inline void zero_last_channels(Strike& strike, int64_t count, bool only_with_nan) {
  const OutputRows out(*strike.call.tensor("out"));
  strike.launch(out.outers * out.heads, out.slots,
                ZeroChannels{out, std::max<int64_t>(out.channels - count, 0), only_with_nan});
}

/// As bytes, since a conversion would not keep the payload of the poison.
struct RestoreHead {
  __device__ void operator()(int64_t outer, int64_t slot) const {
    const int64_t bytes = bytes_of(out.format);
    for (int64_t i = 0; i < out.channels * bytes; ++i) {
      const int64_t at = out.index(outer, head, slot, i / bytes) * bytes + i % bytes;
      static_cast<uint8_t*>(out.tensor.data)[at] = before[at];
    }
  }

  OutputRows out;
  int64_t head;
  const uint8_t* before;
};

inline void leave_head_unwritten(Strike& strike) {
  attndiff_tensor before = *strike.call.tensor("out");
  const OutputRows out(before);
  move_to(strike, before, strike.scratch<uint8_t>(extent_bytes(before)));
  strike.run();
  strike.launch(
      out.outers, out.slots,
      RestoreHead{out, strike.flaw.value % out.heads, static_cast<const uint8_t*>(before.data)});
}

/// Stores minus the first element.
struct StoreNegated {
  __device__ void operator()(int64_t /*row*/, int64_t /*column*/) const {
    store_element(format, data, index, -load_element(format, data, 0));
  }

  Format format;
  void* data;
  int64_t index;
};

inline void write_astray(Strike& strike, const char* name, bool past_the_end) {
  const attndiff_tensor& tensor = *strike.call.tensor(name);
  const auto format = static_cast<Format>(tensor.format);
  const int64_t index = past_the_end ? extent_bytes(tensor) / bytes_of(format) : 0;
  strike.launch(1, 1, StoreNegated{format, tensor.data, index});
}

struct DropLateLogits {
  __device__ void operator()(int64_t token, int64_t row) const {
    if (row >= limit && row < lengths.at(token)) logits[token * stride + row] = -INFINITY;
  }

  float* logits;
  int64_t stride;
  Table<int32_t> lengths;
  int64_t limit;
};

inline void drop_late_logits(Strike& strike) {
  const attndiff_tensor& logits = *strike.call.tensor("logits");
  strike.launch(
      logits.shape[0], logits.shape[1],
      DropLateLogits{static_cast<float*>(logits.data), logits.strides[0],
                     table_of<int32_t>(*strike.call.tensor("row_lens")), strike.flaw.value});
}

struct WrapIndices {
  __device__ void operator()(int64_t token, int64_t entry) const {
    int32_t& index = indices[token * stride + entry];
    if (index >= limit) index %= limit;
  }

  int32_t* indices;
  int64_t stride;
  int32_t limit;
};

inline void wrap_indices(Strike& strike) {
  const attndiff_tensor& indices = *strike.call.tensor("indices");
  strike.launch(indices.shape[0], indices.shape[1],
                WrapIndices{static_cast<int32_t*>(indices.data), indices.strides[0],
                            static_cast<int32_t>(strike.flaw.value)});
}

/// Does nothing for a fault of another sort.
inline void edit_outputs(Strike& strike) {
  switch (strike.flaw.fault) {
    case Fault::zero_output:
      return zero_last_channels(strike, INT32_MAX, false);
    case Fault::nan_swallowed:
      return zero_last_channels(strike, INT32_MAX, true);
    case Fault::head_dim_broken:
      return zero_last_channels(strike, strike.flaw.value, false);
    case Fault::write_past_output:
      return write_astray(strike, "out", true);
    case Fault::input_modified:
      return write_astray(strike, "q", false);
    case Fault::indexer_first_rows:
      return drop_late_logits(strike);
    case Fault::top_k_index_wraps:
      return wrap_indices(strike);
    default:
      return;
  }
}

}  // namespace attndiff::faults
