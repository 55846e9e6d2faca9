#pragma once

#include <cstdint>

#include "cases/inputs/generate.hpp"
#include "cases/token_run.hpp"
#include "numeric/formats.hpp"

namespace attndiff {

/// Fill Q, K or V. Both pointers are the device's.
struct FillJob {
  InputSpec spec;
  Role role;
  Format format;
  void* data;
  int64_t heads;
  int64_t head_stride;
  int64_t token_stride;
  const TokenRun* runs;
  int64_t run_count;
};

/// Writes every `channel_step`th channel of one token's row, from `first_channel` on.
template <typename T>
ATTNDIFF_HOST_DEVICE void fill_row(const FillJob& job, const TokenRun& run, int64_t head,
                                   int64_t token, int32_t first_channel, int32_t channel_step) {
  T* row =
      static_cast<T*>(job.data) + run.offset + head * job.head_stride + token * job.token_stride;
  const int32_t head_dim = job.spec.head_dim;
  generate_row(job.spec, {job.role, run.sequence, head, run.position + token, run.lengths},
               [=](auto value_at) {
                 for (int32_t c = first_channel; c < head_dim; c += channel_step)
                   row[c] = from_float<T>(value_at(c));
               });
}

struct DeviceFacts {
  int64_t memory;  // ATTNDIFF_MEMORY_*
  const char* name;
  const char* architecture;
  const char* runtime;
  const char* runtime_version;
  const char* driver_version;
  int64_t wave_size;
  uint64_t total_bytes;
};

/// The side of a worker that touches a device. A GPU's is a library with its own C++ runtime, so
/// no exception or container crosses here: a call returns its error's text, or null.
class DeviceModule {
 public:
  using Error = const char*;

  virtual ~DeviceModule() = default;

  virtual Error open(DeviceFacts* facts) = 0;
  virtual Error free_bytes(uint64_t* bytes) = 0;
  /// Running out of memory is no error: it leaves the pointer null.
  virtual Error allocate(uint64_t bytes, void** pointer) = 0;
  virtual void release(void* pointer) = 0;
  virtual Error upload(void* to, const void* from, uint64_t bytes) = 0;
  virtual Error download(void* to, const void* from, uint64_t bytes) = 0;
  virtual Error fill_words(uint16_t* words, uint64_t count, uint16_t value) = 0;
  virtual Error fill_tensor(const FillJob& job) = 0;
  /// Waits for earlier work, and starts the device's clock.
  virtual Error start_clock() = 0;
  /// Waits for all work, on every stream.
  virtual Error stop_clock(double* seconds) = 0;
};

DeviceModule& host_module();

}  // namespace attndiff

/// What gpu/libdevice.so exports.
extern "C" ATTNDIFF_EXPORT attndiff::DeviceModule* attndiff_gpu_module();
