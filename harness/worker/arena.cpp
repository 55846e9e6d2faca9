#include "harness/worker/arena.hpp"

#include <algorithm>

#include "cases/text.hpp"
#include "harness/worker/host_memory.hpp"
#include "harness/worker/run_failure.hpp"

namespace attndiff {
namespace {

constexpr uint64_t kGuardBytes = 4096;
constexpr uint64_t kAlignment = 256;
constexpr uint64_t kLeastCapacity = uint64_t{16} << 20;
constexpr uint64_t kMostKeptCapacity = uint64_t{256} << 20;
constexpr uint64_t kLargestBuffer = uint64_t{1} << 56;

uint64_t round_up(uint64_t value, uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

}  // namespace

Arena::Band Arena::band(size_t index) const {
  const uint64_t offset = index == 0 ? 0 : buffers_[index - 1].offset + buffers_[index - 1].bytes;
  return {offset, round_up(offset + kGuardBytes, kAlignment) - offset};
}

size_t Arena::add(std::string name, uint64_t bytes) {
  const Band before = band(buffers_.size());
  // The cap keeps a wild workspace size from wrapping the total round to one that fits.
  buffers_.push_back({std::move(name), before.offset + before.bytes,
                      round_up(std::min(bytes, kLargestBuffer), sizeof kPoison)});
  return buffers_.size() - 1;
}

void Arena::commit() {
  const Band last = band(buffers_.size());
  const uint64_t needed = last.offset + last.bytes;
  if (needed > capacity_) {
    release();
    uint64_t available = 0;
    check_device(device_.module->free_bytes(&available));
    const uint64_t wanted = std::max(needed, kLeastCapacity);
    void* pointer = nullptr;
    if (needed <= available) check_device(device_.module->allocate(wanted, &pointer));
    if (pointer == nullptr) {
      throw RunFailure(RunStatus::too_large,
                       too_large_message(static_cast<double>(needed), available,
                                         device_.is_host() ? "host" : "GPU"));
    }
    base_ = static_cast<std::byte*>(pointer);
    capacity_ = wanted;
  }
  for (size_t i = 0; i <= buffers_.size(); ++i) poison(band(i).offset, band(i).bytes);
}

void Arena::clear() {
  buffers_.clear();
  if (capacity_ > kMostKeptCapacity) release();
}

void Arena::poison(size_t buffer) const {
  poison(buffers_[buffer].offset, buffers_[buffer].bytes);
}

void Arena::poison(uint64_t offset, uint64_t bytes) const {
  if (bytes == 0) return;
  check_device(device_.module->fill_words(reinterpret_cast<uint16_t*>(base_ + offset),
                                          bytes / sizeof kPoison, kPoison));
}

std::string Arena::guard_damage() const {
  const auto is_damaged = [](uint16_t word) { return word != kPoison; };
  std::vector<uint16_t> words;
  for (size_t i = 0; i <= buffers_.size(); ++i) {
    words.resize(band(i).bytes / sizeof kPoison);
    check_device(device_.module->download(words.data(), base_ + band(i).offset, band(i).bytes));
    const int64_t from_start = std::find_if(words.begin(), words.end(), is_damaged) - words.begin();
    if (from_start == std::ssize(words)) continue;
    const int64_t from_end =
        std::find_if(words.rbegin(), words.rend(), is_damaged) - words.rbegin();
    const std::string amount = counted(2 * std::ranges::count_if(words, is_damaged), "byte");
    // A band lies between two buffers: name the nearer.
    if (i == buffers_.size() || (i > 0 && from_start <= from_end)) {
      return "it wrote " + amount + " past the end of " + buffers_[i - 1].name;
    }
    return "it wrote " + amount + " before the start of " + buffers_[i].name;
  }
  return {};
}

void Arena::release() {
  if (base_ != nullptr) device_.module->release(base_);
  base_ = nullptr;
  capacity_ = 0;
}

}  // namespace attndiff
