#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "reports/search_record.hpp"

namespace attndiff {

struct SearchOutcome {
  std::vector<Probe> probes;  // in rising order
  std::vector<FailingRange> failing;
};

/// Finds where in [first, last] the verdict fails. Failure need not be monotone: it probes a grid
/// that holds each power of two and its neighbours, and then bisects between every two adjacent
/// probes of which one passed and one failed. No value is probed twice.
SearchOutcome search_thresholds(int64_t first, int64_t last, const FailurePolicy& policy,
                                const std::function<Verdict(int64_t)>& verdict_at);

}  // namespace attndiff
