#include "harness/search/periodic_pattern.hpp"

#include <algorithm>
#include <numeric>

namespace attndiff {
namespace {

/// A stretch that was probed whole, and repeats. Values that cannot be tested must repeat too, or a
/// period could fit merely because no two tested values are that far apart.
struct Cycle {
  Interval seen;
  std::vector<Seen> by_residue;

  int64_t modulus() const { return std::ssize(by_residue); }
  Seen expected(int64_t value) const { return by_residue[(value + modulus()) % modulus()]; }
  bool ends_a_run(int64_t value) const {
    return expected(value) != expected(value - 1) || expected(value) != expected(value + 1);
  }
};

/// Nothing unless it has both a pass and a failure.
std::optional<Cycle> cycle_of(Prober& prober, Interval seen, int64_t modulus) {
  Cycle cycle{seen, std::vector<Seen>(modulus)};
  for (int64_t value = seen.first; value < seen.first + modulus; ++value)
    cycle.by_residue[value % modulus] = prober.at(value);
  const auto has = [&](Seen state) { return std::ranges::count(cycle.by_residue, state) > 0; };
  return has(Seen::fails) && has(Seen::passes) ? std::optional(cycle) : std::nullopt;
}

/// A period m that holds over m + max_modulus values is the true one: by the theorem of Fine and
/// Wilf, any other up to max_modulus would be a multiple of it.
std::optional<Cycle> scan_upward(const SurveyArea& area, int64_t from, int64_t max_modulus,
                                 Interval& scanned) {
  std::vector<int64_t> periods(max_modulus);
  std::iota(periods.begin(), periods.end(), 1);
  std::vector<Seen> seen;
  for (int64_t value = from; value <= area.bounds.last && !area.is_spent(); ++value) {
    seen.push_back(area.prober.at(value));
    scanned.last = std::max(scanned.last, value);
    const int64_t count = std::ssize(seen);
    std::erase_if(periods,
                  [&](int64_t m) { return m < count && seen[count - 1 - m] != seen.back(); });
    if (periods.empty()) break;
    if (count >= periods.front() + max_modulus)
      return cycle_of(area.prober, {from, value}, periods.front());
  }
  return std::nullopt;
}

/// Until the verdict has stayed the same for a whole period.
void scan_downward(const SurveyArea& area, int64_t max_modulus, Interval& scanned) {
  const int64_t lowest = std::max(area.bounds.first, scanned.first - 3 * max_modulus);
  Seen latest = Seen::fails;
  for (int64_t same = 0; scanned.first > lowest && same < max_modulus && !area.is_spent();) {
    const Seen seen = area.prober.at(--scanned.first);
    same = seen == latest || seen == Seen::untested ? same + 1 : 1;
    if (seen != Seen::untested) latest = seen;
  }
}

/// For a pattern that ends too soon for scan_upward(): between the first and the last change of
/// verdict, it must come round twice.
std::optional<Cycle> fit_between_edges(Prober& prober, Interval scanned, int64_t max_modulus) {
  const std::vector<Probe> known = prober.telling(scanned);
  std::optional<Interval> inner;
  for (size_t i = 1; i < known.size(); ++i) {
    if (known[i - 1].failed() != known[i].failed())
      inner = Interval{inner ? inner->first : known[i].value, known[i - 1].value};
  }
  for (int64_t m = 2; inner && m <= max_modulus && 2 * m < inner->size(); ++m) {
    int64_t value = inner->first + m;
    while (value <= inner->last && prober.at(value) == prober.at(value - m)) ++value;
    if (value > inner->last) return cycle_of(prober, *inner, m);
  }
  return std::nullopt;
}

/// The last value in `direction` up to which the probes agree with the cycle.
int64_t follow(const SurveyArea& area, const Cycle& cycle, int64_t direction) {
  Prober& prober = area.prober;
  const int64_t start = direction > 0 ? cycle.seen.last : cycle.seen.first;
  const auto value_at = [&](int64_t distance) { return start + direction * distance; };
  const auto agrees = [&](int64_t distance) {
    return prober.at(value_at(distance)) == cycle.expected(value_at(distance));
  };
  int64_t room = area.room(start, direction);
  const auto stop_at_disagreement = [&] {
    for (const auto& entry : prober.probes()) {
      const int64_t distance = (entry.first - start) * direction;
      if (distance > 0 && distance <= room && !agrees(distance)) room = distance - 1;
    }
  };
  stop_at_disagreement();

  // Whole periods first: one failure and one pass stand for each.
  const auto first_that = [&](Seen state) {
    int64_t distance = 0;
    while (cycle.expected(value_at(distance)) != state) --distance;
    return distance;
  };
  const int64_t failure = first_that(Seen::fails);
  const int64_t pass = first_that(Seen::passes);
  const int64_t modulus = cycle.modulus();
  const int64_t periods = furthest_holding(room / modulus, [&](int64_t count) {
    return !area.is_spent() && agrees(count * modulus + failure) && agrees(count * modulus + pass);
  });
  stop_at_disagreement();

  // Then both ends of each run, and last the inside of the run in which it stops.
  int64_t good = std::max<int64_t>(0, periods * modulus + std::min(failure, pass));
  room = std::min(room, (periods + 2) * modulus);
  for (int64_t distance = good + 1; distance <= room; ++distance) {
    if (distance < room && !cycle.ends_a_run(value_at(distance))) continue;
    if (!agrees(distance)) {
      return value_at(good + furthest_holding(distance - good - 1,
                                              [&](int64_t more) { return agrees(good + more); }));
    }
    good = distance;
  }
  return value_at(good);
}

Region pattern_of(const SurveyArea& area, const Cycle& cycle) {
  Region pattern{
      RegionKind::periodic, {follow(area, cycle, -1), follow(area, cycle, 1)}, cycle.modulus()};
  std::vector<Interval>& runs = pattern.residues;
  for (int64_t residue = 0; residue < cycle.modulus(); ++residue) {
    if (cycle.by_residue[residue] != Seen::fails) continue;
    if (runs.empty() || runs.back().last + 1 != residue) runs.push_back({residue, residue});
    runs.back().last = residue;
  }
  return pattern;
}

}  // namespace

PatternStudy study_pattern(const SurveyArea& area, int64_t failing, int64_t max_modulus) {
  Interval scanned{failing, failing};
  std::optional<Cycle> cycle = scan_upward(area, failing, max_modulus, scanned);
  if (!cycle && count_failing_runs(area.prober, scanned) > 1) {
    // The first failure may be a stray one, just short of a pattern.
    int64_t latest = scanned.last;
    while (area.prober.at(latest) != Seen::fails) --latest;
    cycle = scan_upward(area, latest, max_modulus, scanned);
  }
  if (!cycle) {
    scan_downward(area, max_modulus, scanned);
    cycle = fit_between_edges(area.prober, scanned, max_modulus);
  }
  return {scanned, cycle ? std::optional(pattern_of(area, *cycle)) : std::nullopt};
}

int64_t count_failing_runs(const Prober& prober, Interval values) {
  int64_t runs = 0;
  bool in_run = false;
  for (const Probe& probe : prober.telling(values)) {
    runs += probe.failed() && !in_run ? 1 : 0;
    in_run = probe.failed();
  }
  return runs;
}

}  // namespace attndiff
