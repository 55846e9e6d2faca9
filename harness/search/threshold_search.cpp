#include "harness/search/threshold_search.hpp"

#include <algorithm>

#include "harness/search/grids.hpp"

namespace attndiff {

SearchOutcome search_thresholds(int64_t first, int64_t last, const FailurePolicy& policy,
                                const std::function<Verdict(int64_t)>& verdict_at) {
  const Interval range{first, last};
  std::vector<int64_t> grid = octave_grid(range);
  for (const int64_t value : octave_midpoints(range)) grid.push_back(value);
  std::ranges::sort(grid);
  Prober prober(policy, verdict_at);
  prober.survey(grid);
  bisect_changes(prober, range);
  return outcome_of(prober, {});
}

void bisect_changes(Prober& prober, Interval range) {
  const std::vector<Probe> known = prober.telling(range);
  for (size_t i = 1; i < known.size(); ++i) {
    if (known[i - 1].failed() != known[i].failed())
      prober.bisect({known[i - 1].value, known[i].value});
  }
}

SearchOutcome outcome_of(const Prober& prober, const std::vector<Region>& mapped) {
  SearchOutcome outcome;
  std::vector<Region>& regions = outcome.regions;
  const Region* last_owner = nullptr;
  bool passed_since = false;
  for (const auto& [value, probe] : prober.probes()) {
    outcome.probes.push_back(probe);
    const Region* owner = region_at(mapped, value);
    if (!probe.failed()) {
      passed_since |= probe.tells() && owner == nullptr;
      continue;
    }
    Region region{probe.is_flaky() ? RegionKind::flaky : RegionKind::solid, {}};
    if (owner != nullptr) region = *owner;
    const bool continues = !regions.empty() && !passed_since &&
                           regions.back().kind == region.kind &&
                           (owner == last_owner || region.kind != RegionKind::periodic);
    if (!continues) regions.emplace_back(std::move(region)).values.first = value;
    regions.back().values.last = value;
    last_owner = owner;
    passed_since = false;
  }
  outcome.failing = failing_ranges(outcome.probes, regions);
  return outcome;
}

}  // namespace attndiff
