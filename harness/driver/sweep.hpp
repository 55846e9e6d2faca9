#pragma once

#include <vector>

#include "harness/driver/lineup.hpp"
#include "reports/run_store.hpp"
#include "reports/summary.hpp"

namespace attndiff {

/// Runs every case on every implementation. Each result is stored before the next case starts, and
/// `summary` and `bits` hold all that finished even if this throws.
void sweep(const std::vector<Case>& cases, Lineup& lineup, const Settings& settings,
           RunStore& store, Summary& summary, BitEquality& bits);

}  // namespace attndiff
