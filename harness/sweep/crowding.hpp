// Where lanes compete for memory, a case runs alone, so that its verdict is that of a single job.
#pragma once

#include "harness/judge/lineup/implementation.hpp"
#include "reports/store/result.hpp"

namespace attndiff {

/// Roughly, what the case's tensors take of the host's memory.
double host_bytes(const Case& c, const Implementation& implementation);

/// Whether it lacked memory that another lane may have held.
bool was_crowded_out(const Result& result, const LaneSettings& lane);

}  // namespace attndiff
