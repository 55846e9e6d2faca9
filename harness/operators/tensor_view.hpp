#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "cases/activations/tensor_file.hpp"
#include "cases/input_error.hpp"
#include "cases/inputs/from_file.hpp"

namespace attndiff {

/// One of a call's tensors, in the host's memory. A dimension of 1 is broadcast.
struct TensorView {
  std::string name;
  uint8_t* data;
  Format format;
  Extents shape;
  std::array<int64_t, ATTNDIFF_MAX_RANK> strides{};

  explicit TensorView(const attndiff_tensor& tensor)
      : name(tensor.name),
        data(static_cast<uint8_t*>(tensor.data)),
        format(static_cast<Format>(tensor.format)),
        shape(tensor.shape, tensor.shape + tensor.rank) {
    for (size_t i = 0; i < shape.size(); ++i) strides[i] = shape[i] == 1 ? 0 : tensor.strides[i];
  }

  template <typename... Index>
  int64_t offset(Index... index) const {
    size_t dimension = 0;
    int64_t sum = 0;
    ((sum += index * strides[dimension++]), ...);
    return sum;
  }
  template <typename... Index>
  float value(Index... index) const {
    return stored_value(format, data, offset(index...));
  }
  template <typename... Index>
  int64_t integer(Index... index) const {
    return reinterpret_cast<const int32_t*>(data)[offset(index...)];
  }

  /// Throws InputError unless it `holds`. `must` follows "it must".
  void require(bool holds, const std::string& must) const {
    if (!holds) throw InputError(name + " is " + extents_text(shape) + ", and must " + must);
  }
};

/// Where a token lies in a tensor: its sequence or page, and its slot in that.
struct Slot {
  int64_t outer = 0;
  int64_t slot = 0;
};

/// Where a sequence's queries and keys start.
struct SequenceStarts {
  Slot query;
  Slot key;
};

using OptionalView = std::optional<TensorView>;

inline OptionalView find_view(const attndiff_call& call, const std::string& name) {
  const attndiff_tensor* tensor = attndiff_find_tensor(&call, name.c_str());
  return tensor != nullptr ? OptionalView(*tensor) : std::nullopt;
}

constexpr bool is_float(Format format) {
  return format == Format::fp32 || format == Format::fp16 || format == Format::bf16;
}

/// Rounds the value into an element of a floating-point or 8-bit format.
inline void put_value(Format format, uint8_t* values, int64_t index, float value) {
  if (is_scaled_byte(format)) {
    values[index] = encode_byte(format, value);
    return;
  }
  with_element_type(
      format, [&]<typename T>(T) { reinterpret_cast<T*>(values)[index] = from_float<T>(value); });
}

}  // namespace attndiff
