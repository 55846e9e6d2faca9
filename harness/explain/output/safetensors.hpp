#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace attndiff::explain {

/// Builds a file in the safetensors format: a length, a JSON header, and the tensors' bytes.
class SafetensorsWriter {
 public:
  /// `dtype` is spelled as in that format.
  void add(std::string name, std::string dtype, std::vector<int64_t> shape,
           std::span<const char> bytes);

  template <typename T>
  void add(std::string name, std::string dtype, std::vector<int64_t> shape,
           const std::vector<T>& values) {
    add(std::move(name), std::move(dtype), std::move(shape),
        std::span(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)));
  }

  std::string file(const std::vector<std::pair<std::string, std::string>>& metadata) const;

 private:
  struct Entry {
    std::string name;
    std::string dtype;
    std::vector<int64_t> shape;
    std::string bytes;
  };

  std::vector<Entry> entries_;
};

}  // namespace attndiff::explain
