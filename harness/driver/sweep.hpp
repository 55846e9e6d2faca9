#pragma once

#include <vector>

#include "harness/driver/lineup.hpp"
#include "reports/result_index.hpp"
#include "reports/run_store.hpp"
#include "reports/summary.hpp"

namespace attndiff {

/// Runs every case on every implementation. Each result is stored before the next case starts, and
/// `summary` and `bits` hold all that finished even if this throws. Results in `earlier` are stored
/// already, and are counted in their turn without running.
void sweep(const std::vector<Case>& cases, Lineup& lineup, const Settings& settings,
           const ResultIndex& earlier, RunStore& store, Summary& summary, BitEquality& bits);

}  // namespace attndiff
