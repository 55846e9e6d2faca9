#include "harness/explain/output/safetensors.hpp"

#include <algorithm>
#include <bit>

#include "reports/store/json.hpp"

namespace attndiff::explain {

static_assert(std::endian::native == std::endian::little);

void SafetensorsWriter::add(std::string name, std::string dtype, std::vector<int64_t> shape,
                            std::span<const char> bytes) {
  entries_.push_back(
      {std::move(name), std::move(dtype), std::move(shape), {bytes.begin(), bytes.end()}});
}

std::string SafetensorsWriter::file(
    const std::vector<std::pair<std::string, std::string>>& metadata) const {
  // The format allows no gaps, so each tensor is aligned only if the widest sizes come first.
  constexpr size_t kWidest = 8;
  std::vector<const Entry*> order(entries_.size());
  std::ranges::transform(entries_, order.begin(), [](const Entry& entry) { return &entry; });
  std::ranges::stable_sort(order, std::greater(), [](const Entry* entry) {
    return std::countr_zero(entry->bytes.size() | kWidest);
  });

  Json header;
  for (const auto& [name, value] : metadata) header["__metadata__"][name] = value;
  size_t offset = 0;
  for (const Entry* entry : order) {
    header[entry->name] = {{"dtype", entry->dtype},
                           {"shape", entry->shape},
                           {"data_offsets", {offset, offset + entry->bytes.size()}}};
    offset += entry->bytes.size();
  }
  std::string text = dump(header, -1);
  text.resize((text.size() + kWidest - 1) / kWidest * kWidest, ' ');
  const uint64_t length = text.size();
  std::string file(reinterpret_cast<const char*>(&length), sizeof length);
  file.reserve(sizeof length + length + offset);
  file += text;
  for (const Entry* entry : order) file += entry->bytes;
  return file;
}

}  // namespace attndiff::explain
