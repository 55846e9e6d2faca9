#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "harness/worker/device/device_module.hpp"
#include "harness/worker/device/scan_row.hpp"
#include "harness/worker/host_memory.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {
namespace {

uint64_t checksum_of(std::span<const uint32_t> pairs) {
  constexpr uint64_t kPairsInTask = 1 << 18;
  std::atomic<uint64_t> total = 0;
  parallel_for(static_cast<int64_t>(pairs.size() / kPairsInTask + 1), [&](int64_t task) {
    const uint64_t end = std::min<uint64_t>(pairs.size(), (task + 1) * kPairsInTask);
    uint64_t part = 0;
    for (uint64_t i = task * kPairsInTask; i < end; ++i) part += checksum_term(pairs[i], i);
    total += part;
  });
  return total;
}

/// Flattened, so that each generator's loop over the channels is vectorised.
template <typename T>
[[gnu::flatten]] void fill_run(const FillJob& job, const TokenRun& run, int64_t head) {
  for (int64_t token = 0; token < run.count; ++token) fill_row<T>(job, run, head, token);
}

class HostModule final : public DeviceModule {
 public:
  Error open(DeviceFacts* facts) override {
    *facts = {ATTNDIFF_MEMORY_HOST, "", "", "", "", "", 0, 0};
    return nullptr;
  }

  Error free_bytes(uint64_t* bytes) override {
    *bytes = available_host_bytes();
    return nullptr;
  }

  Error allocate(uint64_t bytes, void** pointer) override {
    constexpr size_t kPageBytes = 4096;
    if (posix_memalign(pointer, kPageBytes, bytes) != 0) *pointer = nullptr;
    return nullptr;
  }

  void release(void* pointer) override { std::free(pointer); }

  Error upload(void* to, const void* from, uint64_t bytes) override {
    std::memcpy(to, from, bytes);
    return nullptr;
  }

  Error download(void* to, const void* from, uint64_t bytes) override {
    return upload(to, from, bytes);
  }

  Error fill_words(uint16_t* words, uint64_t count, uint16_t value) override {
    std::fill_n(words, count, value);
    return nullptr;
  }

  Error watch(std::span<const std::span<const uint32_t>> buffers) override {
    watched_.clear();
    for (const std::span<const uint32_t> buffer : buffers)
      watched_.push_back({buffer, checksum_of(buffer)});
    return nullptr;
  }

  Error find_changed(size_t* index) override {
    const auto has_changed = [](const Watched& one) { return checksum_of(one.pairs) != one.sum; };
    *index = std::ranges::find_if(watched_, has_changed) - watched_.begin();
    return nullptr;
  }

  Error all_words_are(std::span<const WordRows> places, uint16_t value, bool* all) override {
    *all = true;
    for (const WordRows& place : places) {
      for (uint64_t row = 0; row < place.rows && *all; ++row) {
        const uint16_t* words = place.first + row * place.pitch;
        *all = static_cast<uint64_t>(std::count(words, words + place.width, value)) == place.width;
      }
    }
    return nullptr;
  }

  Error fill_mask(const MaskJob& job, void* /*stream*/) override {
    parallel_for(job.rows(), [&](int64_t row) { fill_mask_row(job, row, 0, 1); });
    return nullptr;
  }

  Error fill_tensor(const FillJob& job, void* /*stream*/) override {
    with_element_type(job.spec.dtype, [&]<typename T>(T) {
      parallel_for(job.run_count * job.heads, [&](int64_t task) {
        fill_run<T>(job, job.runs[task / job.heads], task % job.heads);
      });
    });
    return nullptr;
  }

  Error scan_output(const ScanJob& job, OutputScan* scan, uint64_t* hashes) override {
    /// Fixed, so that sums come out the same with any number of threads.
    constexpr int64_t kMostTasks = 256;
    constexpr int64_t kLeastValuesInTask = 1 << 15;
    const int64_t tasks =
        std::clamp<int64_t>(job.rows * job.problem.v_head_dim / kLeastValuesInTask, 1, kMostTasks);
    std::vector<OutputScan> parts(tasks);
    parallel_for(tasks, [&](int64_t task) {
      OutputScan part;
      for (int64_t row = job.rows * task / tasks; row < job.rows * (task + 1) / tasks; ++row)
        hashes[row] = scan_row(job, row, part);
      parts[task] = part;
    });
    if (scan == nullptr) return nullptr;
    *scan = {};
    for (const OutputScan& part : parts) scan->merge(part);
    return nullptr;
  }

  Error pack(const PackJob& job, uint8_t* to) override {
    for (int64_t row = 0; row < job.rows(); ++row)
      to = std::copy_n(job.source_of(row), job.row_bytes(), to);
    return nullptr;
  }

  Error start_clock(void* /*stream*/) override { return nullptr; }
  StreamControl* streams() override { return nullptr; }

  Error stop_clock(void* /*stream*/, double* seconds) override {
    *seconds = 0;
    return nullptr;
  }

 private:
  struct Watched {
    std::span<const uint32_t> pairs;
    uint64_t sum;
  };

  std::vector<Watched> watched_;
};

}  // namespace

DeviceModule& host_module() {
  static HostModule module;
  return module;
}

}  // namespace attndiff
