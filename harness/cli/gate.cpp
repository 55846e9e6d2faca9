#include "harness/cli/gate.hpp"

#include "cases/input_error.hpp"
#include "harness/cli/commands.hpp"
#include "harness/sweep/environment.hpp"
#include "reports/gate/change_rules.hpp"
#include "reports/gate/compare_runs.hpp"
#include "reports/store/result_index.hpp"
#include "reports/terminal_text.hpp"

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
  StoredRun run{{}, record, {}, {}};
  const ChangeRules rules = change_rules(baseline, run);
  ResultIndex index = baseline != nullptr ? ResultIndex(baseline->results) : ResultIndex();
  return [&gate, baseline, rules, run = std::move(run),
          index = std::move(index)](const Result& result) {
    const auto finding =
        verdict_change(index.find(result.implementation, result.axes), &result, rules);
    if (!finding) return false;
    Comparison comparison;
    comparison.baseline = baseline;
    comparison.findings = {*finding};
    gate.waive(run, comparison);
    return comparison.failed();
  };
}

Gate read_gate(const Arguments& arguments) {
  Gate gate;
  if (!arguments.waivers.empty()) gate.waivers = read_waivers(load_yaml(arguments.waivers));
  if (!arguments.baseline.empty()) gate.baseline = load_run(arguments.baseline);
  if (gate.baseline && gate.baseline->record.shard)
    throw InputError("--baseline", "it is one shard; join the shards with `attndiff merge`");
  return gate;
}

int exit_code_of(bool found_failure, const std::vector<std::string>& obstacles) {
  if (found_failure) return kFailureFound;
  return obstacles.empty() ? kNothingFailed : kCouldNotTest;
}

std::string closing_text(int exit_code, const std::vector<std::string>& obstacles) {
  std::string text;
  for (const std::string& obstacle : obstacles) text += "Not green: " + first_line(obstacle) + "\n";
  if (exit_code == kNothingFailed) return text + "OK: ";
  return text + (exit_code == kFailureFound ? "FAILED: " : "COULD NOT TEST: ");
}

}  // namespace attndiff
