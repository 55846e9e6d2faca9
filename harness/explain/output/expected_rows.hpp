#pragma once

#include "harness/explain/output/safetensors.hpp"
#include "harness/explain/recording.hpp"

namespace attndiff::explain {

/// Adds the oracle's rows, their budgets, where they lie in the output, and the rows that were
/// seen.
void store_expected_rows(const Recording& recording, const Explanation& explanation,
                         SafetensorsWriter& file);

}  // namespace attndiff::explain
