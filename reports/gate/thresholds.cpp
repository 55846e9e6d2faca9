#include "reports/gate/thresholds.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "numeric/hash.hpp"

namespace attndiff {
namespace {

/// Sorts the probes, keeps the worst of each value, and finds the first that fails.
void settle(Threshold& threshold, const FailurePolicy& policy) {
  std::vector<Probe>& probes = threshold.tested;
  std::ranges::sort(probes, {}, [&](const Probe& probe) {
    return std::pair(probe.value, !policy.fails(probe.verdict));
  });
  probes.erase(std::ranges::unique(probes, {}, &Probe::value).begin(), probes.end());
  for (const Probe& probe : probes) {
    if (policy.fails(probe.verdict)) {
      threshold.first_bad = probe.value;
      return;
    }
    threshold.last_good = probe.value;
  }
}

/// True if `sound` was seen to pass at or around the value at which `failing` first fails. A
/// release that never looked there shows no move.
bool holds_out_longer(const Threshold& sound, const Threshold& failing) {
  return failing.first_bad && sound.last_good && sound.tested.front().value <= *failing.first_bad &&
         *failing.first_bad <= *sound.last_good;
}

void find_moves(ThresholdHistory& history) {
  const Threshold* previous = nullptr;
  for (size_t i = 0; i < history.releases.size(); ++i) {
    const Threshold& current = history.releases[i];
    if (current.tested.empty()) continue;
    if (previous != nullptr &&
        (holds_out_longer(*previous, current) || holds_out_longer(current, *previous))) {
      history.moved_in.push_back(i);
    }
    previous = &current;
  }
}

/// A search, or a result of a sweep.
struct Sighting {
  uint64_t history;  // a hash of what it has in common with the rest of that
  uint32_t release;
  uint32_t index;

  auto operator<=>(const Sighting&) const = default;
};

ThresholdHistory empty_history(const StoredRun& release, size_t index, Pairing pairing) {
  static const Axis& kv_len = axis_named("kv_len");
  const SearchRecord* search = release.is_bisection() ? &release.searches[index] : nullptr;
  ThresholdHistory history{{},
                           search != nullptr ? search->axes : release.results[index].axes(),
                           search != nullptr ? search->axis : &kv_len,
                           {},
                           {}};
  if (pairing == Pairing::by_name) {
    history.implementation =
        search != nullptr ? search->implementation : release.results[index].implementation();
  }
  history.axes.inputs = Case{}.inputs;
  history.axis->set_in(history.axes, -1);
  return history;
}

/// Those of one history lie together, so that only one history need be held at a time.
std::vector<Sighting> sorted_sightings(std::span<const StoredRun> releases, Pairing pairing) {
  std::vector<Sighting> sightings;
  size_t most = 0;
  for (const StoredRun& release : releases) most += release.results.size();
  sightings.reserve(most);
  for (uint32_t i = 0; i < releases.size(); ++i) {
    const StoredRun& release = releases[i];
    const bool is_search = release.is_bisection();
    const size_t count = is_search ? release.searches.size() : release.results.size();
    for (uint32_t index = 0; index < count; ++index) {
      if (!is_search && !release.results[index].kind->was_tested) continue;
      const ThresholdHistory own = empty_history(release, index, pairing);
      sightings.push_back({hash_of(case_id(own.axes), std::hash<std::string>()(own.implementation),
                                   own.axis - axis_table().data()),
                           i, index});
    }
  }
  std::ranges::sort(sightings);
  return sightings;
}

ThresholdHistory history_of(std::span<const Sighting> sightings,
                            std::span<const StoredRun> releases, Pairing pairing,
                            const FailurePolicy& policy) {
  ThresholdHistory history =
      empty_history(releases[sightings.front().release], sightings.front().index, pairing);
  history.releases.resize(releases.size());
  for (const Sighting& sighting : sightings) {
    const StoredRun& release = releases[sighting.release];
    const auto add = [&](const Probe& probe) {
      if (is_tested(probe.verdict)) history.releases[sighting.release].tested.push_back(probe);
    };
    if (release.is_bisection()) {
      for (const Probe& probe : release.searches[sighting.index].probes) add(probe);
    } else {
      const StoredResult& result = release.results[sighting.index];
      add({result.axes().kv_len, result.verdict()});
    }
  }
  for (Threshold& threshold : history.releases) settle(threshold, policy);
  find_moves(history);
  return history;
}

}  // namespace

ThresholdHistories threshold_histories(std::span<const StoredRun> releases, Pairing pairing,
                                       bool only_moved, size_t most) {
  const FailurePolicy policy = releases.back().policy();
  const std::vector<Sighting> sightings = sorted_sightings(releases, pairing);
  // Whether it stayed, and where it was first seen.
  std::map<std::tuple<bool, uint32_t, uint32_t>, ThresholdHistory> ranked;
  ThresholdHistories histories;
  for (auto first = sightings.begin(), end = first; first != sightings.end(); first = end) {
    while (end != sightings.end() && end->history == first->history) ++end;
    ThresholdHistory history = history_of({first, end}, releases, pairing, policy);
    const bool stayed = history.moved_in.empty();
    const auto fails = [](const Threshold& one) { return one.first_bad.has_value(); };
    if ((only_moved && stayed) || std::ranges::none_of(history.releases, fails)) continue;
    ranked.try_emplace({stayed, first->release, first->index}, std::move(history));
    if (ranked.size() <= most) continue;
    ranked.erase(std::prev(ranked.end()));
    ++histories.omitted;
  }
  for (auto& [rank, history] : ranked) histories.shown.push_back(std::move(history));
  return histories;
}

}  // namespace attndiff
