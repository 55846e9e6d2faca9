#include "reports/store/search_findings.hpp"

#include <algorithm>

namespace attndiff {
namespace {

void add_seen_failures(std::span<const Probe> probes, std::vector<FailingRange>& ranges) {
  for (const Probe& probe : probes) {
    if (!probe.failed()) continue;
    if (ranges.empty() || ranges.back().last + 1 != probe.value)
      ranges.push_back({probe.value, probe.value, std::nullopt});
    ranges.back().last = probe.value;
  }
}

void add_pattern_runs(const Region& pattern, std::span<const Probe> probes,
                      std::vector<FailingRange>& ranges) {
  const auto [first, last] = pattern.values;
  const size_t start = ranges.size();
  int64_t listed_to = first - 1;
  for (int64_t base = first - first % pattern.modulus; base <= last; base += pattern.modulus) {
    if (std::ssize(ranges) >= kMostInferredRanges) break;
    for (const Interval& residues : pattern.residues) {
      const Interval run{std::max(first, base + residues.first),
                         std::min(last, base + residues.last)};
      if (run.size() <= 0) continue;
      if (ranges.size() == start || ranges.back().last + 1 != run.first)
        ranges.push_back({run.first, run.last, std::nullopt});
      ranges.back().last = listed_to = run.last;
    }
  }
  add_seen_failures(probes_in(probes, {listed_to + 1, last}), ranges);
  for (FailingRange& range : std::span(ranges).subspan(start)) {
    range.inferred = probes_in(probes, {range.first, range.first}).empty() ||
                     probes_in(probes, {range.last, range.last}).empty();
  }
}

/// How many of the values below `end` have a failing residue.
int64_t residues_below(const Region& pattern, int64_t end) {
  int64_t count = 0;
  for (const Interval& run : pattern.residues) {
    count += end / pattern.modulus * run.size() +
             std::clamp<int64_t>(end % pattern.modulus - run.first, 0, run.size());
  }
  return count;
}

}  // namespace

bool Region::explains(int64_t value) const {
  const auto has_residue = [&](const Interval& run) { return run.contains(value % modulus); };
  return values.contains(value) &&
         (kind != RegionKind::periodic || std::ranges::any_of(residues, has_residue));
}

std::vector<FailingRange> failing_ranges(std::span<const Probe> probes,
                                         std::span<const Region> regions) {
  std::vector<FailingRange> ranges;
  for (const Region& region : regions) {
    if (region.kind == RegionKind::solid) {
      ranges.push_back({region.values.first, region.values.last, std::nullopt});
    } else if (region.kind == RegionKind::periodic) {
      add_pattern_runs(region, probes, ranges);
    } else {
      add_seen_failures(probes_in(probes, region.values), ranges);
    }
  }
  note_good_before(probes, ranges);
  return ranges;
}

void note_good_before(std::span<const Probe> probes, std::span<FailingRange> ranges) {
  std::optional<int64_t> good;
  auto probe = probes.begin();
  for (FailingRange& range : ranges) {
    for (; probe != probes.end() && probe->value < range.first; ++probe) {
      if (probe->tells() && !probe->failed()) good = probe->value;
    }
    range.good_before = good;
  }
}

std::span<const Probe> probes_in(std::span<const Probe> probes, Interval values) {
  const auto begin = std::ranges::lower_bound(probes, values.first, {}, &Probe::value);
  return {begin, std::ranges::upper_bound(begin, probes.end(), values.last, {}, &Probe::value)};
}

const Region* region_at(std::span<const Region> regions, int64_t value) {
  const auto found = std::ranges::find_if(
      regions, [&](const Region& region) { return region.values.contains(value); });
  return found == regions.end() ? nullptr : &*found;
}

RegionTally tally_of(const Region& region, std::span<const Probe> probes) {
  RegionTally tally;
  if (region.kind == RegionKind::solid) tally.inferred = region.values.size();
  if (region.kind == RegionKind::periodic) {
    tally.inferred = residues_below(region, region.values.last + 1) -
                     residues_below(region, region.values.first);
  }
  for (const Probe& probe : probes_in(probes, region.values)) {
    if (!region.explains(probe.value)) continue;
    if (tally.inferred > 0) --tally.inferred;
    if (!probe.tells()) continue;
    ++tally.probed;
    tally.failed += probe.failed() ? 1 : 0;
    tally.tries += probe.tries;
    tally.failures += probe.failures;
  }
  return tally;
}

}  // namespace attndiff
