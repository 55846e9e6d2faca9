#pragma once

#include "harness/driver/settings.hpp"

namespace attndiff {

/// Asks a worker for the GPU, since the driver links no GPU runtime. With --device cpu it does not
/// look.
GpuFacts probe_gpu(const Settings& settings);

}  // namespace attndiff
