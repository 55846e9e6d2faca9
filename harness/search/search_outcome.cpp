#include "harness/search/search_outcome.hpp"

namespace attndiff {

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
