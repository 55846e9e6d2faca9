#include "reports/gate/compare_runs.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "reports/gate/change_rules.hpp"
#include "reports/gate/obstacles.hpp"
#include "reports/gate/speed_tally.hpp"
#include "reports/store/extension.hpp"
#include "reports/store/result_index.hpp"
#include "reports/store/run_differences.hpp"

namespace attndiff {
namespace {

/// One of the two runs, in which the other's results and searches can be looked up.
class Side {
 public:
  Side(const StoredRun& stored, Pairing pairing)
      : run(stored), index(stored.held), lookup(stored.results), pairing_(pairing) {
    for (const SearchRecord& search : run.searches)
      searches_[{search.implementation, search.axis, case_id(search.axes)}] = &search;
  }

  const StoredResult* counterpart(const StoredResult& other) const {
    return lookup.find(own_name(other.implementation()), other.id);
  }

  /// Of a probe's result, or null.
  const StoredResult* brief_of(const Result* own) const {
    return own == nullptr ? nullptr : lookup.find(own->implementation, case_id(own->axes));
  }

  const SearchRecord* counterpart(const SearchRecord& other) const {
    const auto found =
        searches_.find({own_name(other.implementation), other.axis, case_id(other.axes)});
    return found == searches_.end() ? nullptr : found->second;
  }

  const StoredRun& run;
  const ResultIndex index;  // of a search's probes
  const ResultLookup lookup;

 private:
  std::string own_name(const std::string& other) const {
    return pairing_ == Pairing::sole ? run.record.implementations.at(0).name : other;
  }

  Pairing pairing_;
  std::map<std::tuple<std::string, const Axis*, uint64_t>, const SearchRecord*> searches_;
};

void add_verdict_change(const StoredResult* before, const StoredResult* after,
                        Comparison& comparison) {
  if (const std::optional<Difference> found = verdict_change(before, after, comparison.rules))
    comparison.findings.push_back({before, after, found->change});
}

void compare_sweeps(const Side& old, const Side& now, Comparison& comparison) {
  for (const StoredResult& after : now.run.results)
    add_verdict_change(old.counterpart(after), &after, comparison);
  if (now.run.record.stopped_early) return;
  // A shard cannot tell a case that left the suite from one that another shard runs.
  const auto is_elsewhere = [&](uint64_t id) {
    const RunRecord& record = now.run.record;
    return record.shard && std::ranges::none_of(record.implementations, [&](const auto& member) {
             return now.lookup.find(member.name, id) != nullptr;
           });
  };
  for (const StoredResult& before : old.run.results) {
    if (!is_elsewhere(before.id) && now.counterpart(before) == nullptr)
      add_verdict_change(&before, nullptr, comparison);
  }
}

/// A failure from the region that explains one at this value: the next one up.
const Result* failure_around(const Side& side, const SearchRecord& search, int64_t value) {
  const Region* region = region_at(search.regions, value);
  if (region == nullptr || !region->explains(value)) return nullptr;
  for (const Probe& probe : probes_in(search.probes, {value, region->values.last})) {
    if (probe.failed()) return side.index.deciding(search, probe.value);
  }
  return nullptr;
}

bool is_flaky_at(const SearchRecord& search, int64_t value) {
  const Region* region = region_at(search.regions, value);
  return region != nullptr && region->kind == RegionKind::flaky;
}

/// In a flaky region a pass is luck, and so is which check fails. So any old failure of the region
/// that is as bad makes this one known.
const Result* flaky_precedent(const Side& old, const SearchRecord& earlier, const Probe& probe,
                              const StoredResult* after, const ChangeRules& rules) {
  const Region& region = *region_at(earlier.regions, probe.value);
  for (const Probe& other : probes_in(earlier.probes, region.values)) {
    const Result* before = other.failed() ? old.index.deciding(earlier, other.value) : nullptr;
    const std::optional<Difference> finding = verdict_change(old.brief_of(before), after, rules);
    if (finding && finding->change == Change::known_failure) return before;
  }
  return failure_around(old, earlier, probe.value);
}

const Result* earlier_outcome(const Side& old, const SearchRecord& earlier, const Probe& probe,
                              const StoredResult* after, const ChangeRules& rules) {
  if (probe.failed() && is_flaky_at(earlier, probe.value))
    return flaky_precedent(old, earlier, probe, after, rules);
  const Result* before = old.index.deciding(earlier, probe.value);
  return before == nullptr && probe.tells() ? failure_around(old, earlier, probe.value) : before;
}

/// Two searches probe different values wherever their verdicts differ. So a probe is judged against
/// the old failing regions, and one that is not repeated is lost only if it is no longer searched.
void compare_bisections(const Side& old, const Side& now, Comparison& comparison) {
  const ChangeRules& rules = comparison.rules;
  for (const SearchRecord& search : now.run.searches) {
    const SearchRecord* earlier = old.counterpart(search);
    for (const Probe& probe : search.probes) {
      const Result* after = now.index.deciding(search, probe.value);
      if (after == nullptr) continue;
      if (probe.tells() && !probe.failed() && is_flaky_at(search, probe.value)) continue;
      const Result* before = nullptr;
      if (earlier != nullptr) {
        before = earlier->extension != nullptr
                     ? earlier->extension->counterpart(old.index, *earlier, *after, rules.policy)
                     : earlier_outcome(old, *earlier, probe, now.brief_of(after), rules);
      }
      add_verdict_change(old.brief_of(before), now.brief_of(after), comparison);
    }
  }
  for (const SearchRecord& earlier : old.run.searches) {
    const SearchRecord* search = now.counterpart(earlier);
    for (const Probe& probe : earlier.probes) {
      // A probe that serves as a control may lie outside the range that was asked for.
      if (search != nullptr && (probe.value < earlier.first || probe.value > earlier.last))
        continue;
      const bool in_range =
          search != nullptr && search->first <= probe.value && probe.value <= search->last;
      for (const Result* before : old.index.probed(earlier, probe.value)) {
        if (!in_range || std::ranges::count(search->inputs, before->axes.inputs) == 0)
          add_verdict_change(old.brief_of(before), nullptr, comparison);
      }
    }
  }
}

void compare_measurements(const Side& old, const Side& now, SpeedTally& speeds,
                          Comparison& comparison) {
  const ChangeRules& rules = comparison.rules;
  for (const StoredResult& after : now.run.results) {
    const StoredResult* before = old.counterpart(after);
    if (before == nullptr) continue;
    ++comparison.compared;
    if (rules.speed_factor) speeds.add(pace_of(*before, after, *rules.speed_factor));
    for (const Difference& found : measured_changes(*before, after, rules))
      comparison.findings.push_back({before, &after, found.change});
  }
}

std::string subject_of(const StoredRun& run) {
  return std::string(run.extension != nullptr ? run.extension->subject : "a kernel");
}

}  // namespace

Comparison compare_runs(const StoredRun* baseline, const StoredRun& run, Pairing pairing) {
  if (baseline != nullptr && baseline->is_bisection() != run.is_bisection()) {
    throw InputError(
        baseline->folder.string(),
        "a sweep cannot be compared with a bisection; use `run` for both, or `bisect`");
  }
  if (baseline != nullptr && baseline->extension != run.extension) {
    throw InputError(baseline->folder.string(),
                     subject_of(run) + " cannot be compared with " + subject_of(*baseline));
  }
  if (baseline != nullptr && run.extension != nullptr && !run.extension->searches()) {
    throw InputError(baseline->folder.string(),
                     "results of `" + run.record.command + "` are not compared; each stands alone");
  }
  const StoredRun nothing;
  const Side old(baseline != nullptr ? *baseline : nothing, pairing);
  const Side now(run, pairing);
  Comparison comparison;
  comparison.baseline = baseline;
  const ChangeRules& rules = comparison.rules = change_rules(baseline, run);
  (run.is_bisection() ? compare_bisections : compare_sweeps)(old, now, comparison);
  SpeedTally speeds;
  compare_measurements(old, now, speeds, comparison);
  std::ranges::stable_sort(comparison.findings, {}, &Finding::change);
  if (baseline != nullptr) comparison.notes = run_differences(baseline->record, run.record);
  if (baseline != nullptr && run.record.fail_slower) speeds.conclude(run.record, comparison);
  comparison.obstacles = obstacles_of(run, baseline != nullptr, comparison.speed_obstacles);
  if (baseline == nullptr) return comparison;

  if (!rules.same_inputs) {
    comparison.notes.insert(comparison.notes.begin(),
                            "the inputs went from revision " +
                                std::to_string(baseline->record.inputs_revision) + " to " +
                                std::to_string(run.record.inputs_revision) +
                                ", so verdicts are compared, but not hashes or errors");
  }
  if (const std::optional<ShardRecord>& shard = baseline->record.shard)
    comparison.obstacles.push_back("the baseline is " + shard->lone_text());
  if (run.record.shard)
    comparison.notes.emplace_back("cases that left the suite show only once the shards are merged");
  if (!baseline->ran_every_case())
    comparison.notes.emplace_back("the baseline is unfinished, so it guards only what it ran");
  if (comparison.compared == 0 && !(run.record.shard && run.results.empty()))
    comparison.notes.emplace_back("no result is in both; implementations are paired by name");
  return comparison;
}

}  // namespace attndiff
