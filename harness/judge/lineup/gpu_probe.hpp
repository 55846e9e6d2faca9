#pragma once

#include <memory>

#include "harness/config/implementation_config.hpp"
#include "harness/process/settings.hpp"
#include "harness/process/worker_process.hpp"

namespace attndiff {

/// Asks a worker for the GPU, since the driver links no GPU runtime. With --device cpu it does not
/// look. The worker starts as those of `config` do, since that may change what it finds. It
/// ends, unless `kept` takes it.
GpuFacts probe_gpu(const Settings& settings, const ImplementationConfig& config = {},
                   std::unique_ptr<WorkerProcess>* kept = nullptr);

}  // namespace attndiff
