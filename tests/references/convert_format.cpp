// convert_format FORMAT: encodes the array `values` as `bytes`, or decodes `bytes` as `values`.
// Of fp4 it encodes the codes alone, one in a byte.
#include <algorithm>

#include "cases/axis.hpp"
#include "cases/inputs/quantised_cache.hpp"
#include "tests/references/named_arrays.hpp"

namespace attndiff {
namespace {

/// An element is one value, or one ggml block.
void encode_element(Format format, const float* values, uint8_t* element) {
  if (is_ggml_block(format))
    return encode_block(format, values, ggml_step(format, values), element);
  if (is_scaled_byte(format)) {
    *element = encode_byte(format, *values);
    return;
  }
  with_element_type(format, [&]<typename T>(T) {
    const T rounded = from_float<T>(*values);
    std::memcpy(element, &rounded, sizeof rounded);
  });
}

float decode_element(Format format, const uint8_t* element, int32_t channel) {
  if (is_quantised(format)) return decode_channel(format, element, channel);
  return with_element_type(format, [&]<typename T>(T stored) {
    std::memcpy(&stored, element, sizeof stored);
    return to_float(stored);
  });
}

template <typename T>
std::vector<T> narrowed(const NamedArray& array) {
  std::vector<T> values;
  for (const double value : array.values) values.push_back(static_cast<T>(value));
  return values;
}

void encode(Format format, const std::vector<float>& values) {
  if (is_fp4(format)) {
    std::vector<uint8_t> codes(values.size());
    std::ranges::transform(values, codes.begin(), encode_fp4);
    return write_array("bytes", {std::ssize(codes)}, codes);
  }
  const int64_t elements = elements_in_row(format, std::ssize(values));
  std::vector<uint8_t> bytes(elements * bytes_of(format));
  for (int64_t i = 0; i < elements; ++i)
    encode_element(format, &values[i * (std::ssize(values) / elements)],
                   &bytes[i * bytes_of(format)]);
  write_array("bytes", {std::ssize(bytes)}, bytes);
}

void decode(Format format, const std::vector<uint8_t>& bytes) {
  std::vector<float> values;
  for (size_t at = 0; at < bytes.size(); at += bytes_of(format)) {
    for (int32_t channel = 0; channel < (is_ggml_block(format) ? kBlockChannels : 1); ++channel)
      values.push_back(decode_element(format, &bytes[at], channel));
  }
  write_array("values", {std::ssize(values)}, values);
}

}  // namespace
}  // namespace attndiff

int main(int argc, char** argv) {
  using namespace attndiff;
  if (argc != 2) return 2;
  const auto format = static_cast<Format>(parse_value(axis_named("kv_dtype"), argv[1]));
  for (const auto& [name, array] : read_arrays()) {
    if (name == "values") encode(format, narrowed<float>(array));
    if (name == "bytes") decode(format, narrowed<uint8_t>(array));
  }
  return std::cout.flush() ? 0 : 1;
}
