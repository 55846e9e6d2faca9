#pragma once

#include "harness/sweep/sweep_state.hpp"
#include "reports/store/run_store.hpp"

namespace attndiff {

/// Runs every case on every implementation, but for the results that `state` has as stored. Each
/// lane takes the cases of one problem at a time. Results are stored in the order of the cases,
/// each as soon as those before it are, and `state` holds all that were stored even if this throws.
void sweep(const CaseList& cases, const Lanes& lanes, RunStore& store, SweepState& state);

}  // namespace attndiff
