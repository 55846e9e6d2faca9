#pragma once

#include <functional>

#include "cases/suite/case_list.hpp"
#include "harness/sweep/lanes.hpp"
#include "reports/store/earlier_results.hpp"
#include "reports/store/run_store.hpp"
#include "reports/summary/summary.hpp"

namespace attndiff {

/// Runs every case on every implementation. Each lane takes the cases of one problem at a time.
/// Results are stored in the order of the cases, each as soon as those before it are, and `summary`
/// and `bits` hold all that were stored even if this throws. Results in `earlier` are stored
/// already, and are counted in their turn without running. It stops after the first result that
/// `ends_sweep` accepts, unless that is empty.
void sweep(const CaseList& cases, const Lanes& lanes, const EarlierResults& earlier,
           RunStore& store, Summary& summary, BitEquality& bits,
           const std::function<bool(const Result&)>& ends_sweep);

}  // namespace attndiff
