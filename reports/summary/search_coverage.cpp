#include "reports/summary/search_coverage.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cases/text.hpp"
#include "reports/store/extension.hpp"
#include "reports/summary/search_text.hpp"

namespace attndiff {
namespace {

/// Neighbouring probes around a power of two are no scan for patterns.
constexpr int64_t kShortestScan = 16;

double spread_of(Interval values) {
  return static_cast<double>(values.last + 1) / static_cast<double>(values.first);
}

/// Among the stretches that are taken to pass but were not probed, the one of the greatest ratio.
std::optional<Interval> widest_gap(const SearchRecord& search) {
  std::optional<Interval> widest;
  for (size_t i = 1; i < search.probes.size(); ++i) {
    const Interval gap{search.probes[i - 1].value + 1, search.probes[i].value - 1};
    const bool is_untestable = !search.probes[i - 1].tells() && !search.probes[i].tells();
    if (gap.size() == 0 || is_untestable || region_at(search.regions, gap.first) != nullptr)
      continue;
    if (!widest || spread_of(gap) >= spread_of(*widest)) widest = gap;
  }
  return widest;
}

/// The longest stretch in which every value was probed; of those long enough, the highest.
Interval best_scan(const SearchRecord& search) {
  const int64_t enough = std::max(search.max_modulus, kShortestScan);
  Interval best{0, -1};
  Interval current{-2, -2};
  for (const Probe& probe : search.probes) {
    current = {probe.value == current.last + 1 ? current.first : probe.value, probe.value};
    if (probe.tells() && current.size() >= std::min(best.size(), enough)) best = current;
  }
  return best;
}

std::string missed_patterns(const SearchRecord& search) {
  const Interval scan = best_scan(search);
  if (scan.size() < kShortestScan)
    return "a periodic pattern, as no stretch was probed whole; --thorough does that";
  const bool stops_short =
      search.regions.empty() && search.probes.back().tells() && scan.last < search.last;
  return fmt::format(
      "a pattern of a modulus above {}, or one that does not span {}{}",
      with_commas(std::min(scan.size(), std::max(search.max_modulus, kShortestScan))),
      interval_text(scan), stops_short ? "; --thorough scans the end of the range" : "");
}

}  // namespace

std::vector<std::string> possible_misses(const SearchRecord& search) {
  std::vector<std::string> misses;
  if (search.tested_probes() == 0) return misses;
  if (const std::optional<Interval> gap = widest_gap(search)) {
    misses.push_back("a band between two probes, such as in " + interval_text(*gap));
    if (search.extension == nullptr) misses.push_back(missed_patterns(search));
  }
  if (search.extension != nullptr) {
    misses.emplace_back(search.extension->blind_spot);
    return misses;
  }
  int64_t passes = 0;
  for (const Probe& probe : search.probes) {
    if (probe.tells() && region_at(search.regions, probe.value) == nullptr) passes += probe.tries;
  }
  // The rule of three: n passes in a row bound the rate by 3 / n, with 95% confidence.
  if (passes >= 6) {
    misses.push_back(fmt::format("a random failure rarer than 1 in {} tries, or in a small region",
                                 with_commas(passes / 3)));
  } else if (passes > 0) {
    misses.emplace_back("a failure that comes only on some tries");
  }
  if (std::ranges::count(search.regions, RegionKind::flaky, &Region::kind) > 0)
    misses.emplace_back("the exact ends of a flaky region, since a pass there may be luck");
  if (search.cut_short)
    misses.emplace_back("more patterns or flaky regions: the search reached its limit");
  return misses;
}

}  // namespace attndiff
