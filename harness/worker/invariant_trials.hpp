#pragma once

#include "harness/worker/execution.hpp"

namespace attndiff {

/// What came of trying a call's invariants against the rows of its first run.
struct InvariantOutcomes {
  std::vector<WorkerCheck> checks;
  /// Bits changed, and no one change to the inputs explains it.
  bool unexplained = false;
};

InvariantOutcomes try_invariants(const Job& job, Rig& rig, Execution& execution,
                                 const RowHashes& first, const Method& method);

/// What a scan of the last run's output shows to be wrong with it, with no help from the driver.
std::string fault_in_scan(Rig& rig, const Method& method);

}  // namespace attndiff
