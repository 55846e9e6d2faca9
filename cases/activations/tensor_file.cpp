#include "cases/activations/tensor_file.hpp"

#include <algorithm>
#include <cerrno>

#include "cases/input_error.hpp"
#include "cases/text.hpp"

namespace attndiff {

std::string extents_text(const Extents& shape) {
  std::vector<std::string> numbers;
  for (const int64_t extent : shape) numbers.push_back(std::to_string(extent));
  return std::string("[").append(join(numbers, ", ")).append("]");
}

TensorFile::TensorFile(const std::filesystem::path& path) : name_(path.string()) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  if (error) fail("cannot read it: " + error.message());
  if (!std::filesystem::is_regular_file(status)) fail("it is not a regular file");
  stream_.open(path, std::ios::binary | std::ios::ate);
  if (!stream_) fail("cannot read it: " + std::generic_category().message(errno));
  size_ = stream_.tellg();
  if (size_ == 0) fail("it is empty");
}

void TensorFile::fail(const std::string& cause) const {
  throw InputError(name_, cause);
}

void TensorFile::fail_as_not(const std::string& format) {
  const std::string start = text(0, std::min<int64_t>(size_, 32));
  if (start.starts_with("version https://git-lfs"))
    fail("it is a Git LFS pointer; fetch the file with `git lfs pull`");
  if (start.starts_with("PK\3\4"))
    fail("it is a zip archive, as torch.save and numpy.savez write, and not " + format);
  if (start.starts_with("\x93NUMPY"))
    fail("it is one .npy file; name a folder that holds q.npy, k.npy and v.npy");
  fail("it is not " + format);
}

void TensorFile::require_up_to(int64_t end, const std::string& what) const {
  if (end <= size_) return;
  fail("it is truncated: " + what + " ends at byte " + with_commas(end) + ", but the file has " +
       with_commas(size_));
}

void TensorFile::require_end_at(int64_t end) const {
  if (end < size_) fail("it has " + counted(size_ - end, "byte") + " more than its header says");
}

int64_t TensorFile::tensor_bytes(Format format, const Extents& shape) const {
  constexpr int64_t kMostBytes = int64_t{1} << 60;
  int64_t count = bytes_of(format);
  for (const int64_t extent : shape) {
    if (extent < 0 || (extent > 0 && count > kMostBytes / extent))
      fail("the shape " + extents_text(shape) + " is impossible");
    count *= extent;
  }
  return count;
}

std::vector<uint8_t> TensorFile::bytes(int64_t offset, int64_t count) {
  require_up_to(offset + count, "its header");
  std::vector<uint8_t> data(count);
  if (!stream_.seekg(offset).read(reinterpret_cast<char*>(data.data()), count))
    fail("it could not be read to its end");
  return data;
}

std::string TensorFile::text(int64_t offset, int64_t count) {
  const std::vector<uint8_t> data = bytes(offset, count);
  return {data.begin(), data.end()};
}

uint64_t TensorFile::little_endian(int64_t offset, int64_t count) {
  uint64_t number = 0;
  std::memcpy(&number, bytes(offset, count).data(), count);
  return number;
}

}  // namespace attndiff
