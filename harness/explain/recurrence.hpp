#pragma once

#include <span>

#include "harness/explain/prober.hpp"

namespace attndiff::explain {

/// How reliably a case fails when it is run again.
struct Recurrence {
  Result result;  // the first that failed, or else the last
  int64_t runs = 0;
  int64_t failures = 0;
  /// It passed in some run, or its bits changed from one call to the next.
  bool is_flaky = false;
  /// It fails only in a worker that has run this case before.
  std::optional<Case> after;

  /// How many clean runs it takes to believe that a case passes.
  int64_t attempts() const;
};

/// `verdict` counts as a failure beside those that always do. If the case does not fail alone, it
/// is tried after each of the `earlier` cases, last first.
Recurrence rerun_failure(Prober& prober, const Case& c, Verdict verdict,
                         std::span<const Case> earlier);

}  // namespace attndiff::explain
