#include "reports/gate/thresholds.hpp"

#include <algorithm>
#include <map>
#include <tuple>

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

}  // namespace

std::vector<ThresholdHistory> threshold_histories(std::span<const StoredRun> releases,
                                                  Pairing pairing) {
  std::vector<ThresholdHistory> histories;
  std::map<std::tuple<std::string, const Axis*, uint64_t>, size_t> index_of;
  const auto add = [&](size_t release, const std::string& implementation, Case open,
                       const Axis& axis, std::span<const Probe> probes) {
    open.inputs = Case{}.inputs;
    axis.set_in(open, -1);
    const std::string name = pairing == Pairing::sole ? "" : implementation;
    const auto [entry, is_new] =
        index_of.try_emplace({name, &axis, case_id(open)}, histories.size());
    if (is_new)
      histories.push_back({name, open, &axis, std::vector<Threshold>(releases.size()), {}});
    for (const Probe& probe : probes) {
      if (is_tested(probe.verdict))
        histories[entry->second].releases[release].tested.push_back(probe);
    }
  };
  const Axis& kv_len = axis_named("kv_len");
  for (size_t i = 0; i < releases.size(); ++i) {
    for (const SearchRecord& search : releases[i].searches)
      add(i, search.implementation, search.axes, *search.axis, search.probes);
    if (releases[i].is_bisection()) continue;
    for (const Result& result : releases[i].results) {
      if (!result.was_tested()) continue;
      const Probe probe{result.axes.kv_len, result.verdict};
      add(i, result.implementation, result.axes, kv_len, {&probe, 1});
    }
  }

  const FailurePolicy policy = releases.back().policy();
  for (ThresholdHistory& history : histories) {
    for (Threshold& threshold : history.releases) settle(threshold, policy);
    find_moves(history);
  }
  std::erase_if(histories, [](const ThresholdHistory& history) {
    return std::ranges::none_of(history.releases,
                                [](const Threshold& one) { return one.first_bad.has_value(); });
  });
  return histories;
}

}  // namespace attndiff
