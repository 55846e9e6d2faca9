// NumPy's format: a marker, a version, a Python dict as text, and the elements.
#include <algorithm>

#include "cases/activations/tensor_file.hpp"
#include "cases/axis.hpp"
#include "cases/text.hpp"

namespace attndiff {
namespace {

constexpr std::string_view kNpyMarker = "\x93NUMPY";
constexpr int64_t kMostNpyHeaderBytes = 1 << 16;

/// The text of a key's value, without its quotes or brackets.
std::string npy_entry(const TensorFile& file, std::string header, const std::string& key) {
  std::ranges::replace(header, '"', '\'');
  const size_t colon = header.find(':', header.find(in_quotes(key)));
  const size_t first = header.find_first_not_of(": ", colon);
  if (first == std::string::npos) file.fail("its header is damaged: it has no " + in_quotes(key));
  const bool is_enclosed = header[first] == '\'' || header[first] == '(';
  const size_t start = first + (is_enclosed ? 1 : 0);
  const size_t end = header.find_first_of(is_enclosed ? "')" : ",}", start);
  if (end == std::string::npos) file.fail("its header is damaged at " + in_quotes(key));
  return std::string(trimmed(std::string_view(header).substr(start, end - start)));
}

Format npy_format(const TensorFile& file, const std::string& type) {
  if (type == "<f4") return Format::fp32;
  if (type == "<f2") return Format::fp16;
  // NumPy stores the bfloat16 of ml_dtypes as two raw bytes.
  if (type == "<V2" || type == "|V2") return Format::bf16;
  file.fail("its dtype is " + in_quotes(type) +
            "; save it as little-endian float32, float16 or bfloat16");
}

/// NumPy stores a transposed array with its first index fastest.
std::vector<uint8_t> in_row_major_order(const StoredTensor& tensor) {
  const int64_t width = bytes_of(tensor.format);
  const int64_t count = std::ssize(tensor.bytes) / width;
  std::vector<uint8_t> ordered(tensor.bytes.size());
  for (int64_t from = 0; from < count; ++from) {
    int64_t to = 0;
    int64_t rest = from;
    for (const int64_t extent : tensor.shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::copy_n(&tensor.bytes[from * width], width, &ordered[to * width]);
  }
  return ordered;
}

}  // namespace

StoredTensor read_npy(const std::filesystem::path& path) {
  TensorFile file(path);
  if (!kNpyMarker.starts_with(file.text(0, std::min(file.size(), std::ssize(kNpyMarker)))))
    file.fail_as_not("a .npy file");
  const uint64_t version = file.little_endian(6, 1);
  if (version < 1 || version > 3)
    file.fail("version " + std::to_string(version) + " of the .npy format is not known");
  const int64_t header_start = version == 1 ? 10 : 12;
  const auto header_bytes = static_cast<int64_t>(file.little_endian(8, header_start - 8));
  if (header_bytes > kMostNpyHeaderBytes) file.fail("its header is damaged: it is far too long");
  const std::string header = file.text(header_start, header_bytes);
  // As after a conversion of line ends, which would shift every element.
  if (!header.ends_with('\n')) file.fail("its header is damaged: it does not end where it says");

  StoredTensor tensor{file.name(), npy_format(file, npy_entry(file, header, "descr")), {}, {}};
  for (const std::string& extent : split(npy_entry(file, header, "shape"), ",")) {
    tensor.shape.push_back(parse_count(extent).value_or(-1));
    if (tensor.shape.back() < 0) file.fail("its header is damaged at " + in_quotes(extent));
  }
  const std::string is_transposed = npy_entry(file, header, "fortran_order");
  if (is_transposed != "True" && is_transposed != "False")
    file.fail("its header is damaged at " + in_quotes(is_transposed));
  const int64_t start = header_start + header_bytes;
  const int64_t count = file.tensor_bytes(tensor.format, tensor.shape);
  file.require_up_to(start + count, "an array of shape " + extents_text(tensor.shape));
  file.require_end_at(start + count);
  tensor.bytes = file.bytes(start, count);
  if (is_transposed == "True") tensor.bytes = in_row_major_order(tensor);
  return tensor;
}

}  // namespace attndiff
