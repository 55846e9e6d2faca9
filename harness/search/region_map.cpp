#include "harness/search/region_map.hpp"

#include <algorithm>

#include "harness/search/mixed_region.hpp"
#include "harness/search/periodic_pattern.hpp"

namespace attndiff {
namespace {

constexpr int64_t kMostCalls = 4096;
constexpr int64_t kMostCallsForEachResidue = 16;
constexpr int64_t kMostHangs = 24;
constexpr size_t kMostFruitlessStudies = 3;
/// Of each side of a boundary; and again before a scan, which flakiness would waste.
constexpr int64_t kRetriesAtEdge = 2;
constexpr int64_t kRetriesBeforeScan = 4;
/// A comb meets every run that is at least one part in this many of its pattern's period.
constexpr int64_t kCombParts = 8;
/// Fewer runs than this in one scan are listed as bands.
constexpr int64_t kLeastScatteredRuns = 8;

}  // namespace

bool RegionMap::is_spent() {
  const bool spent =
      prober_.hangs() >= kMostHangs ||
      prober_.calls() >= kMostCalls + kMostCallsForEachResidue * options_.max_modulus;
  cut_short_ |= spent;
  return spent;
}

void RegionMap::settle() {
  while (const std::optional<Interval> ends = next_edge()) {
    const Interval edge = prober_.bisect(*ends);
    settled_.emplace(edge.first, edge.last);
    if (region_at(mapped_, edge.first) == nullptr && region_at(mapped_, edge.last) == nullptr)
      examine(edge);
  }
}

/// A failure with no pass below it counts as an edge of one value.
std::optional<Interval> RegionMap::next_edge() const {
  const Probe* below = nullptr;
  for (const auto& [value, probe] : prober_.probes()) {
    if (!probe.tells()) continue;
    const Interval ends{below != nullptr ? below->value : value, value};
    const bool changes = probe.failed() != (below != nullptr && below->failed());
    below = &probe;
    if (!changes || settled_.contains({ends.first, ends.last})) continue;
    const Region* region = region_at(mapped_, value);
    if (region == nullptr || !region->values.contains(ends.first)) return ends;
  }
  return std::nullopt;
}

void RegionMap::examine(Interval edge) {
  const bool rises = prober_.at(edge.last) == Seen::fails;
  const int64_t failing = rises ? edge.last : edge.first;
  const bool hangs = prober_.probe(failing).verdict == Verdict::hang;
  const auto was_studied = [&](Interval scanned) { return scanned.contains(failing); };
  if (std::ranges::any_of(studied_, was_studied) || is_spent()) return;
  if (maps_as_flaky(edge, hangs ? 1 : kRetriesAtEdge) || options_.max_modulus < 2) return;
  // An error that creeps over its budget crosses it many times, in no pattern.
  if (prober_.probe(failing).verdict == Verdict::drift && !options_.thorough) return;
  if (!hangs || options_.thorough) comb(failing, rises ? 1 : -1);
  if (!rises && !has_change_near(edge)) comb(edge.last, 1);
  if (has_change_near(edge) && !maps_as_flaky(edge, hangs ? 1 : kRetriesBeforeScan)) study(failing);
}

bool RegionMap::maps_as_flaky(Interval edge, int64_t retries) {
  for (int64_t i = 0; i < retries; ++i) {
    for (const int64_t value : {edge.first, edge.last}) {
      if (!prober_.retry(value).is_flaky()) continue;
      mapped_.push_back(map_flaky(area_around(value), value));
      return true;
    }
  }
  return false;
}

/// Looks for the other verdict within one period. A run that starts at distance d belongs to a
/// period above d, so the steps can grow with the distance.
void RegionMap::comb(int64_t from, int64_t direction) {
  const int64_t most = std::min(options_.max_modulus - 1, area_around(from).room(from, direction));
  const Seen own = prober_.at(from);
  for (int64_t distance = 0; distance < most;) {
    const int64_t step = options_.thorough ? 1 : distance / (kCombParts - 1) + 1;
    distance = std::min(distance + step, most);
    const Seen seen = prober_.at(from + direction * distance);
    if (seen != own && seen != Seen::untested) return;
  }
}

bool RegionMap::has_change_near(Interval edge) const {
  const int64_t period = options_.max_modulus;
  std::vector<Probe> near = prober_.telling({edge.first - period, edge.last + period});
  std::erase_if(near, [&](const Probe& probe) { return region_at(mapped_, probe.value); });
  int64_t changes = edge.size() == 1 ? 1 : 0;
  for (size_t i = 1; i < near.size(); ++i)
    changes += near[i - 1].failed() != near[i].failed() ? 1 : 0;
  return changes > 1;
}

void RegionMap::study(int64_t failing) {
  if (studied_.size() == kMostFruitlessStudies) {
    cut_short_ = true;
    return;
  }
  const SurveyArea area = area_around(failing);
  PatternStudy found = study_pattern(area, failing, options_.max_modulus);
  if (found.pattern) {
    mapped_.push_back(std::move(*found.pattern));
  } else if (count_failing_runs(prober_, found.scanned) >= kLeastScatteredRuns) {
    mapped_.push_back(map_scattered(area, found.scanned));
  } else {
    studied_.push_back(found.scanned);
  }
}

SurveyArea RegionMap::area_around(int64_t value) {
  Interval bounds = range_;
  for (const Region& region : mapped_) {
    if (region.values.last < value) bounds.first = std::max(bounds.first, region.values.last + 1);
    if (region.values.first > value) bounds.last = std::min(bounds.last, region.values.first - 1);
  }
  return {prober_, bounds, [this] { return is_spent(); }};
}

}  // namespace attndiff
