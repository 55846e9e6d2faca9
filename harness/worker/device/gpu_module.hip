#include <algorithm>
#include <optional>
#include <string>

#include "harness/worker/device/device_module.hpp"
#include "runtime/device_info.hpp"
#include "runtime/event.hpp"
#include "runtime/hip.hpp"
#include "runtime/hip_error.hpp"

namespace attndiff {
namespace {

constexpr int kThreads = 256;
constexpr int kThreadsOnRow = 8;
constexpr int64_t kMostBlocks = 1 << 16;

__global__ void fill_words_kernel(uint16_t* words, uint64_t count, uint16_t value) {
  const uint64_t step = uint64_t{gridDim.x} * kThreads;
  for (uint64_t i = uint64_t{blockIdx.x} * kThreads + threadIdx.x; i < count; i += step)
    words[i] = value;
}

template <typename T>
__global__ void fill_tensor_kernel(FillJob job) {
  const auto thread = static_cast<int32_t>(threadIdx.x);
  for (int64_t task = blockIdx.x; task < job.run_count * job.heads; task += gridDim.x) {
    const TokenRun run = job.runs[task / job.heads];
    for (int64_t token = thread / kThreadsOnRow; token < run.count;
         token += kThreads / kThreadsOnRow) {
      fill_row<T>(job, run, task % job.heads, token, thread % kThreadsOnRow, kThreadsOnRow);
    }
  }
}

dim3 grid_for(int64_t blocks) {
  return {static_cast<unsigned>(std::clamp<int64_t>(blocks, 1, kMostBlocks))};
}

template <typename T>
void launch_fill(const FillJob& job, T /*element*/) {
  hipLaunchKernelGGL(fill_tensor_kernel<T>, grid_for(job.run_count * job.heads), dim3(kThreads), 0,
                     nullptr, job);
}

class GpuModule final : public DeviceModule {
 public:
  Error open(DeviceFacts* facts) override {
    return guarded([&] {
      info_ = query_device();
      start_.emplace();
      stop_.emplace();
      // A build for another architecture finds the GPU, and fails only at its first launch.
      hipLaunchKernelGGL(fill_words_kernel, dim3(1), dim3(kThreads), 0, nullptr, nullptr, 0, 0);
      check_hip(hipGetLastError(),
                ("launching on " + info_.architecture + "; is it in ATTNDIFF_GPU_ARCHS?").c_str());
      *facts = {ATTNDIFF_MEMORY_NATIVE,
                info_.name.c_str(),
                info_.architecture.c_str(),
                info_.runtime.c_str(),
                info_.runtime_version.c_str(),
                info_.driver_version.c_str(),
                info_.wave_size,
                info_.total_bytes};
    });
  }

  Error free_bytes(uint64_t* bytes) override {
    return guarded([&] {
      size_t free = 0;
      size_t total = 0;
      check_hip(hipMemGetInfo(&free, &total), "reading the free memory");
      *bytes = free;
    });
  }

  Error allocate(uint64_t bytes, void** pointer) override {
    return guarded([&] {
      const hipError_t status = hipMalloc(pointer, bytes);
      if (status != hipErrorOutOfMemory) return check_hip(status, "allocating");
      *pointer = nullptr;
      static_cast<void>(hipGetLastError());
    });
  }

  void release(void* pointer) override { static_cast<void>(hipFree(pointer)); }

  Error upload(void* to, const void* from, uint64_t bytes) override {
    return guarded(
        [&] { check_hip(hipMemcpy(to, from, bytes, hipMemcpyHostToDevice), "uploading"); });
  }

  Error download(void* to, const void* from, uint64_t bytes) override {
    return guarded(
        [&] { check_hip(hipMemcpy(to, from, bytes, hipMemcpyDeviceToHost), "downloading"); });
  }

  Error fill_words(uint16_t* words, uint64_t count, uint16_t value) override {
    return guarded([&] {
      hipLaunchKernelGGL(fill_words_kernel, grid_for(static_cast<int64_t>(count / kThreads)),
                         dim3(kThreads), 0, nullptr, words, count, value);
      check_hip(hipGetLastError(), "poisoning a buffer");
    });
  }

  Error fill_tensor(const FillJob& job) override {
    return guarded([&] {
      with_element_type(job.format, [&](auto element) { launch_fill(job, element); });
      check_hip(hipGetLastError(), "generating inputs");
    });
  }

  Error start_clock() override {
    return guarded([&] {
      check_hip(hipDeviceSynchronize(), "preparing the buffers");
      start_->record();
    });
  }

  Error stop_clock(double* seconds) override {
    return guarded([&] {
      stop_->record();
      check_hip(hipDeviceSynchronize(), "waiting for the kernel");
      *seconds = stop_->seconds_since(*start_);
      // With one HIP runtime in the process, a failed launch that the plug-in ignored would
      // otherwise be blamed on our next launch. Its unwritten output is what gets reported.
      static_cast<void>(hipGetLastError());
    });
  }

 private:
  template <typename Body>
  Error guarded(Body body) {
    try {
      body();
      return nullptr;
    } catch (const std::exception& error) {
      error_ = error.what();
      return error_.c_str();
    }
  }

  DeviceInfo info_;
  std::optional<Event> start_;
  std::optional<Event> stop_;
  std::string error_;
};

}  // namespace
}  // namespace attndiff

attndiff::DeviceModule* attndiff_gpu_module() {
  // Never destroyed: the runtime may be gone by the time that destructors run.
  static auto* const module = new attndiff::GpuModule;
  return module;
}
