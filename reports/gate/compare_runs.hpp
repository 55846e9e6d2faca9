#pragma once

#include "reports/gate/comparison.hpp"

namespace attndiff {

/// Implementations are paired by name. `sole` is for runs of one each, whatever their names.
enum class Pairing { by_name, sole };

/// Judges both runs by the newer one's --fail-on. With no baseline, every failure is new. Throws
/// InputError if one is a sweep and the other a bisection.
Comparison compare_runs(const StoredRun* baseline, const StoredRun& run,
                        Pairing pairing = Pairing::by_name);

}  // namespace attndiff
