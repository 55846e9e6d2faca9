#pragma once

#include "harness/judge/lineup/gpu_oracle.hpp"

namespace attndiff {

/// The GPU oracle's check at start-up: small cases that reach each of its kernels, with every row
/// compared with Eigen's, and an output in which it must find the one wrong row.
bool passes_trial(GpuOracle& oracle);

}  // namespace attndiff
