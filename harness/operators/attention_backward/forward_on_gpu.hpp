#pragma once

#include <optional>

#include "harness/operators/attention_backward/rounded_forward.hpp"
#include "oracles/gpu/oracle_module.hpp"

namespace attndiff {

/// What the GPU oracle gives, if Eigen agrees on a few rows. `on_device` are the problem's inputs
/// as the oracle's device may read them. Throws std::runtime_error with the reason otherwise.
RoundedForward forward_by(OracleModule& oracle, const Problem& problem, const InputSpec& on_device);

/// The same from a copy of the oracle in this worker. These are only a kernel's inputs, so it may
/// share the kernel's process. Nothing if that failed, which goes to the log.
std::optional<RoundedForward> forward_on_gpu(Bench& bench, const Problem& problem);

}  // namespace attndiff
