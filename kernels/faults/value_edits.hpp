// Faults that misread the values of an input, and are exact for convenient ones.
#pragma once

#include "kernels/builtin/element.hpp"
#include "kernels/faults/input_edits.hpp"

namespace attndiff::faults {

/// Fills a copy that has the tensor's strides, gaps included.
struct MisreadValues {
  __device__ void operator()(int64_t /*row*/, int64_t index) const {
    store_element(format, to, index, misread(index));
  }

  __device__ float misread(int64_t index) const {
    const float value = load_element(format, from, index);
    switch (fault) {
      case Fault::sinks_by_group:
        return load_element(format, from, index % period);
      case Fault::scale_exponent_only:
        return float_of(bits_of(value) & 0xFF800000U);
      case Fault::finite_mask_ignored:
        return value <= -1000 && value != -INFINITY ? 0 : value;
      default:
        return load_element(format, sines, index) != 0 ? 0 : value;
    }
  }

  Fault fault;
  Format format;
  const void* from;
  void* to;
  int64_t period;
  const void* sines;
};

inline void misread_values(Strike& strike, const char* name, int64_t period = 0,
                           const void* sines = nullptr) {
  attndiff_tensor* tensor = strike.call.tensor(name);
  if (tensor == nullptr || tensor->format == ATTNDIFF_BOOL) return;
  const auto format = static_cast<Format>(tensor->format);
  void* copy = strike.scratch<uint8_t>(extent_bytes(*tensor));
  strike.launch(1, extent_bytes(*tensor) / bytes_of(format),
                MisreadValues{strike.flaw.fault, format, tensor->data, copy, period, sines});
  tensor->data = copy;
}

struct ZeroElements {
  __device__ void operator()(int64_t /*row*/, int64_t i) const {
    store_element(format, data, last - i * stride, 0);
  }

  Format format;
  void* data;
  int64_t last, stride;
};

/// In the first head. On telescope inputs this moves all of the row's scores alike, and so is
/// right.
inline void drop_channels_of_row(Strike& strike) {
  constexpr int64_t kChannels = 8;
  attndiff_tensor& q = *strike.call.tensor("q");
  if (q.shape[2] == 0) return;
  move_to(strike, q, strike.scratch<uint8_t>(extent_bytes(q)));
  const int64_t last =
      strike.flaw.value % q.shape[2] * q.strides[2] + (q.shape[3] - 1) * q.strides[3];
  strike.launch(1, std::min(kChannels, q.shape[3]),
                ZeroElements{static_cast<Format>(q.format), q.data, last, q.strides[3]});
}

/// Does nothing for a fault of another sort.
inline void edit_values(Strike& strike) {
  EditedCall& call = strike.call;
  switch (strike.flaw.fault) {
    case Fault::sinks_by_group:
      if (const attndiff_tensor* sinks = call.tensor("sinks")) {
        const int64_t group = call.tensor("q")->shape[1] / call.tensor("k")->shape[1];
        misread_values(strike, "sinks", std::max<int64_t>(group * sinks->strides[0], 1));
      }
      return;
    case Fault::scale_exponent_only:
      misread_values(strike, "k_scale");
      return misread_values(strike, "v_scale");
    case Fault::finite_mask_ignored:
      return misread_values(strike, "mask");
    case Fault::rope_cosine_dropped:
      if (const attndiff_tensor* sines = call.tensor("rope_sin"))
        misread_values(strike, "rope_cos", 0, sines->data);
      return;
    case Fault::inner_row_spoiled:
      return drop_channels_of_row(strike);
    default:
      return;
  }
}

}  // namespace attndiff::faults
