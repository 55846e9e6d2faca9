#include "reports/store/run_differences.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cases/text.hpp"

namespace attndiff {
namespace {

Facts facts_of(const RunRecord& run) {
  Facts facts = run.settings;
  facts.emplace_back("attndiff", run.attndiff_version);
  facts.emplace_back("--fail-on", join(run.fail_on, ","));
  facts.emplace_back("min_tested", run.min_tested ? std::to_string(*run.min_tested) : "");
  return facts;
}

Facts facts_of(const ImplementationRecord& record) {
  const std::string device = record.gpu.empty() ? "the CPU" : record.gpu;
  Facts facts = {{"version", record.version},
                 {"device", record.problem.empty() ? device : "not loaded"},
                 {"rounding", join(record.rounding, ",")},
                 {"promises", join(record.promises, ",")},
                 {"scope", join(record.scope, ", or ")}};
  for (const char* name : {"architecture", "runtime_version", "driver_version"})
    facts.emplace_back(name, fact_named(record.gpu_facts, name));
  facts.insert(facts.end(), record.libraries.begin(), record.libraries.end());
  // A scheduler hands out another GPU of the same kind each time.
  for (const auto& variable : record.variables) {
    if (!variable.first.ends_with("_VISIBLE_DEVICES") && variable.first != "GPU_DEVICE_ORDINAL")
      facts.push_back(variable);
  }
  return facts;
}

void add_differences(const std::string& lead, const Facts& before, const Facts& after,
                     std::vector<std::string>& differences) {
  std::map<std::string, std::pair<std::string, std::string>> both;
  for (const auto& [name, value] : before) both[name].first = value;
  for (const auto& [name, value] : after) both[name].second = value;
  const auto shown = [](const std::string& value) {
    return value.empty() ? "none" : in_quotes(value);
  };
  for (const auto& [name, values] : both) {
    if (values.first == values.second) continue;
    differences.push_back(lead + name + " went from " + shown(values.first) + " to " +
                          shown(values.second));
  }
}

/// A baseline seldom has it, so between the two it is no news.
Facts speed_gate_facts(const RunRecord& run) {
  return {{"--fail-slower", run.fail_slower ? fmt::format("{}", *run.fail_slower) : ""}};
}

std::string part_text(const RunRecord& run) {
  return run.shard ? "shard " + run.shard->text() : "a whole sweep";
}

std::string cases_hashes(const RunRecord& run) {
  return run.cases_hash + (run.shard ? run.shard->all_cases_hash : "");
}

std::string names_of(const RunRecord& run) {
  std::vector<std::string> names;
  names.reserve(run.implementations.size());
  for (const ImplementationRecord& record : run.implementations) names.push_back(record.name);
  return join(names, ", ");
}

}  // namespace

std::vector<std::string> run_differences(const RunRecord& before, const RunRecord& after) {
  std::vector<std::string> differences;
  add_differences("", facts_of(before), facts_of(after), differences);
  for (const ImplementationRecord& record : after.implementations) {
    const auto old =
        std::ranges::find(before.implementations, record.name, &ImplementationRecord::name);
    if (old != before.implementations.end())
      add_differences(record.name + ": ", facts_of(*old), facts_of(record), differences);
  }
  return differences;
}

std::vector<std::string> resume_conflicts(const RunRecord& stored, const RunRecord& planned) {
  if (stored.command != planned.command) return {"it was made by `" + stored.command + "`"};
  std::vector<std::string> conflicts = run_differences(stored, planned);
  add_differences("", speed_gate_facts(stored), speed_gate_facts(planned), conflicts);
  if (stored.inputs_revision != planned.inputs_revision) {
    conflicts.push_back("its inputs are of revision " + std::to_string(stored.inputs_revision) +
                        ", not " + std::to_string(planned.inputs_revision));
  }
  if (part_text(stored) != part_text(planned)) {
    conflicts.push_back("it is " + part_text(stored) + ", not " + part_text(planned));
  } else if (cases_hashes(stored) != cases_hashes(planned)) {
    conflicts.push_back("it has other cases: " + with_commas(stored.cases) + " of suite " +
                        in_quotes(stored.suite));
  }
  if (!std::ranges::equal(stored.implementations, planned.implementations, {},
                          &ImplementationRecord::name, &ImplementationRecord::name)) {
    conflicts.push_back("its implementations are " + names_of(stored));
    return conflicts;
  }
  for (size_t i = 0; i < stored.implementations.size(); ++i) {
    if (stored.implementations[i].fingerprint != planned.implementations[i].fingerprint)
      conflicts.push_back(stored.implementations[i].name + ": its file or config has changed");
  }
  return conflicts;
}

}  // namespace attndiff
