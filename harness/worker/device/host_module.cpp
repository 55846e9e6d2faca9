#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "harness/worker/device/device_module.hpp"
#include "harness/worker/host_memory.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {
namespace {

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

  Error fill_tensor(const FillJob& job) override {
    with_element_type(job.format, [&]<typename T>(T) {
      parallel_for(job.run_count * job.heads, [&](int64_t task) {
        const TokenRun& run = job.runs[task / job.heads];
        for (int64_t token = 0; token < run.count; ++token)
          fill_row<T>(job, run, task % job.heads, token, 0, 1);
      });
    });
    return nullptr;
  }

  Error start_clock() override { return nullptr; }

  Error stop_clock(double* seconds) override {
    *seconds = 0;
    return nullptr;
  }
};

}  // namespace

DeviceModule& host_module() {
  static HostModule module;
  return module;
}

}  // namespace attndiff
