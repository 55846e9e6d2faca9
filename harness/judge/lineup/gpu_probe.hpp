#pragma once

#include "harness/config/implementation_config.hpp"
#include "harness/process/settings.hpp"

namespace attndiff {

/// Asks a worker for the GPU, since the driver links no GPU runtime. With --device cpu it does not
/// look. The worker starts as those of `config` do, since that may change what it finds.
GpuFacts probe_gpu(const Settings& settings, const ImplementationConfig& config = {});

}  // namespace attndiff
