#pragma once

#include "harness/worker/device/device_module.hpp"

namespace attndiff {

/// An open device module.
struct Device {
  DeviceModule* module;
  DeviceFacts facts;

  bool is_host() const { return facts.memory == ATTNDIFF_MEMORY_HOST; }
};

Device open_host();

/// Loads the GPU module that lies beside the worker library. Throws with the reason if it cannot.
Device open_gpu();

}  // namespace attndiff
