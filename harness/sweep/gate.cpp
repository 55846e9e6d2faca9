#include "harness/sweep/gate.hpp"

#include "cases/input_error.hpp"
#include "harness/sweep/environment.hpp"
#include "reports/gate/change_rules.hpp"
#include "reports/gate/compare_runs.hpp"
#include "reports/gate/speed_limit.hpp"

namespace attndiff {

Comparison Gate::judge(const StoredRun& run) const {
  Comparison comparison = compare_runs(baseline ? &*baseline : nullptr, run);
  waive(run, comparison);
  return comparison;
}

void Gate::waive(const StoredRun& run, Comparison& comparison) const {
  const std::string now = time_now();
  if (waivers) apply_waivers(*waivers, run, now.substr(0, now.find('T')), comparison);
}

std::function<bool(const Result&)> failure_test(const Gate& gate, const RunRecord& record) {
  const StoredRun* baseline = gate.baseline ? &*gate.baseline : nullptr;
  StoredRun run{{}, record};
  const ChangeRules rules = change_rules(baseline, run);
  ResultLookup lookup(baseline != nullptr ? baseline->results : StoredResults());
  return [&gate, baseline, rules, run = std::move(run),
          lookup = std::move(lookup)](const Result& result) {
    StoredResults alone;
    const StoredResult& after = alone.add(result, case_id(result.axes));
    const StoredResult* before = lookup.find(result.implementation, after.id);
    Comparison comparison;
    comparison.baseline = baseline;
    if (const std::optional<Difference> found = verdict_change(before, &after, rules))
      comparison.findings.push_back({before, &after, found->change});
    if (before != nullptr && rules.speed_factor &&
        pace_of(*before, after, *rules.speed_factor) == Pace::too_slow)
      comparison.findings.push_back({before, &after, Change::too_slow});
    if (!comparison.failed()) return false;
    gate.waive(run, comparison);
    return comparison.failed();
  };
}

Gate read_gate(const GateFiles& files, const Extensions& extensions) {
  Gate gate;
  if (!files.waivers.empty()) gate.waivers = read_waivers(load_yaml(files.waivers));
  if (!files.baseline.empty()) gate.baseline = load_run(files.baseline, extensions);
  if (gate.baseline && gate.baseline->record.shard)
    throw InputError("--baseline", "it is one shard; join the shards with `attndiff merge`");
  return gate;
}

}  // namespace attndiff
