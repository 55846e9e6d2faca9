#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "harness/search/prober.hpp"
#include "reports/store/search_record.hpp"

namespace attndiff {

struct SearchOutcome {
  std::vector<Probe> probes;  // in rising order
  std::vector<FailingRange> failing;
  std::vector<Region> regions{};
  bool cut_short = false;
};

/// The search for where probes are dear; search_failures() is the full one. It probes a grid that
/// holds each power of two and its neighbours, and then bisects between every two adjacent probes
/// of which one passed and one failed. No value is probed twice.
SearchOutcome search_thresholds(int64_t first, int64_t last, const FailurePolicy& policy,
                                const std::function<Verdict(int64_t)>& verdict_at);

/// Bisects between every two adjacent probes in the range of which one passed and one failed.
void bisect_changes(Prober& prober, Interval range);

/// `mapped` are stretches that fail in some other way than solidly, and do not overlap. Each is cut
/// down to its failures, and the failures outside them become regions too.
SearchOutcome outcome_of(const Prober& prober, const std::vector<Region>& mapped);

}  // namespace attndiff
