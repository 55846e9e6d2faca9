#pragma once

#include <cstdint>

#include "cases/layouts/tensor_fill.hpp"
#include "harness/worker/device/pack_job.hpp"
#include "harness/worker/device/scan_job.hpp"
#include "harness/worker/output_scan.hpp"

namespace attndiff {

/// What one pair of 16-bit words adds to a buffer's checksum. Changing any one pair changes the
/// sum.
ATTNDIFF_HOST_DEVICE constexpr uint64_t checksum_term(uint32_t pair, uint64_t index) {
  return uint64_t{pair} * (static_cast<uint32_t>(index) * 0x9E3779B2U + 1);
}

/// Rows of 16-bit words in a device's memory.
struct WordRows {
  const uint16_t* first = nullptr;
  uint64_t width = 0;
  uint64_t rows = 1;
  uint64_t pitch = 0;
};

struct DeviceFacts {
  int64_t memory;  // ATTNDIFF_MEMORY_*
  const char* name;
  const char* architecture;
  const char* runtime;
  const char* runtime_version;
  const char* driver_version;
  int64_t wave_size;
  uint64_t total_bytes;
  bool takes_one_process = false;
};

/// A GPU's second stream, which does not wait for the default one, and one graph captured on it.
class StreamControl {
 public:
  using Error = const char*;

  virtual ~StreamControl() = default;

  virtual void* stream() = 0;
  /// Keeps the stream busy for some milliseconds.
  virtual Error delay() = 0;
  virtual Error begin_capture() = 0;
  /// Replaces the graph.
  virtual Error end_capture() = 0;
  virtual Error replay() = 0;
};

/// The side of a worker that touches a device. A GPU's is a library with its own C++ runtime, so
/// no exception or container crosses here: a call returns its error's text, or null.
class DeviceModule {
 public:
  using Error = const char*;

  virtual ~DeviceModule() = default;

  virtual Error open(DeviceFacts* facts) = 0;
  /// Whether the last error was only a lack of memory.
  virtual bool ran_out_of_memory() const { return false; }
  virtual Error free_bytes(uint64_t* bytes) = 0;
  /// Running out of memory is no error: it leaves the pointer null.
  virtual Error allocate(uint64_t bytes, void** pointer) = 0;
  virtual void release(void* pointer) = 0;
  /// `from` is free again at once. Like a fill, it may end later, in the order of the default
  /// stream.
  virtual Error upload(void* to, const void* from, uint64_t bytes) = 0;
  virtual Error download(void* to, const void* from, uint64_t bytes) = 0;
  virtual Error fill_words(uint16_t* words, uint64_t count, uint16_t value) = 0;
  /// Keeps their checksums. The lists are in the host's memory, here and below.
  virtual Error watch(std::span<const std::span<const uint32_t>> buffers) = 0;
  /// The index of the first of those whose checksum has changed, or else their number.
  virtual Error find_changed(size_t* index) = 0;
  /// Whether every word of them all is `value`.
  virtual Error all_words_are(std::span<const WordRows> places, uint16_t value, bool* all) = 0;
  /// A null stream is the default one.
  virtual Error fill_tensor(const FillJob& job, void* stream) = 0;
  virtual Error fill_mask(const MaskJob& job, void* stream) = 0;
  /// `hashes` gets one for each row. It and the job's lists are in the host's memory. A null
  /// `scan` asks for the hashes alone.
  virtual Error scan_output(const ScanJob& job, OutputScan* scan, uint64_t* hashes) = 0;
  /// Downloads the rows. The job's lists are in the host's memory.
  virtual Error pack(const PackJob& job, uint8_t* to) = 0;
  /// Makes copies to that memory of the host quicker, in place of the last, which must still exist.
  virtual void pin(std::span<uint8_t> /*bytes*/) {}
  /// Waits for earlier work, and starts the device's clock.
  virtual Error start_clock(void* stream) = 0;
  /// Waits for all work, on every stream.
  virtual Error stop_clock(void* stream, double* seconds) = 0;
  /// Whether a thread that waits for the device sleeps, in place of the runtime's own choice.
  virtual void sleep_in_waits(bool /*sleep*/) {}
  /// Null where there are no streams.
  virtual StreamControl* streams() = 0;
};

DeviceModule& host_module();

}  // namespace attndiff

/// What gpu/libdevice.so exports.
extern "C" ATTNDIFF_EXPORT attndiff::DeviceModule* attndiff_gpu_module();
