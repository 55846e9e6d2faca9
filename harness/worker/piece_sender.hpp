#pragma once

#include "harness/worker/device.hpp"
#include "harness/worker/driver_link.hpp"
#include "harness/worker/shared_window.hpp"

namespace attndiff {

/// Sends an output's rows to the GPU oracle: through its window if this worker can open that, and
/// otherwise in frames, which the driver passes on.
class PieceSender {
 public:
  PieceSender(const Device& device, DriverLink& link) : device_(device), link_(link) {}
  PieceSender(const PieceSender&) = delete;
  PieceSender& operator=(const PieceSender&) = delete;
  ~PieceSender() { device_.module->pin({}); }

  /// The job's rows go at `offset` in PackedRows of `total_bytes`. `window` is as in a RunRequest.
  DeviceModule::Error send(const PackJob& job, int64_t offset, int64_t total_bytes,
                           const std::string& window);

 private:
  void use_window(const std::string& name);

  Device device_;
  DriverLink& link_;
  std::string window_name_;
  SharedWindow window_;
};

}  // namespace attndiff
