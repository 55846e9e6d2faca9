#pragma once

#include "harness/explain/prober.hpp"
#include "harness/explain/sample.hpp"

namespace attndiff::explain {

/// More outputs that are clearly wrong, from cases around the smallest. Many faults look alike in
/// a small case, so these have room in each dimension, and other seeds, inputs and options.
std::vector<Specimen> gather_specimens(const Case& smallest, Prober& prober, int64_t attempts);

}  // namespace attndiff::explain
