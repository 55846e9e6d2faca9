#pragma once

#include "harness/judge/lineup/implementation.hpp"
#include "reports/store/run_record.hpp"

namespace attndiff {

Facts host_facts();
/// Empty if there is no GPU.
Facts gpu_facts(const GpuFacts& gpu);
ImplementationRecord record_of(const Implementation& implementation);
/// In UTC, as ISO 8601.
std::string time_now();

}  // namespace attndiff
