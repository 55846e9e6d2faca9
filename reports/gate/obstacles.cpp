#include "reports/gate/obstacles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cases/text.hpp"

namespace attndiff {
namespace {

/// Without `min_tested`, one in this many of the cases in an implementation's scope.
constexpr int64_t kScopeForEachTested = 10;

std::vector<std::string> under_min_tested(const RunRecord& record, const TestedCounts& counts) {
  // 0.07 x 100 is a little over 7 in binary.
  const auto needed = static_cast<int64_t>(
      std::ceil(*record.min_tested * static_cast<double>(record.cases) - 1e-6));
  std::vector<std::string> obstacles;
  for (const auto& [name, own] : counts.implementations) {
    if (own.tested >= needed) continue;
    obstacles.push_back(fmt::format("{} was tested on {} of {}, and min_tested asks for {}; {}",
                                    name, with_commas(own.tested), counted(record.cases, "case"),
                                    with_commas(needed), kHuntAdvice));
  }
  return obstacles;
}

std::vector<std::string> under_floor(const StoredRun& run, const TestedCounts& counts) {
  std::vector<std::string> obstacles;
  // A hunt asks on purpose for what may be declined.
  if (run.is_bisection() || run.is_hunt() || run.record.min_tested) return obstacles;
  for (const auto& [name, own] : counts.implementations) {
    const ImplementationRecord* record = run.implementation(name);
    // Whether it had to load is in the record's `untested`.
    if (record != nullptr && !record->problem.empty()) continue;
    // A scope that holds none of the cases which it took is mistaken, and excuses nothing.
    const bool is_mistaken = own.in_scope == 0 && own.tested > 0;
    const int64_t tested = is_mistaken ? own.tested : own.tested_in_scope;
    const int64_t cases = is_mistaken ? run.record.cases : own.in_scope;
    if (tested * kScopeForEachTested >= cases) continue;
    obstacles.push_back(fmt::format(
        "{} was tested on {} of {}{}, which is under a tenth; state the `scope` that it is meant "
        "for in its config, or give --min-tested; {}",
        name, with_commas(tested), counted(cases, "case"),
        record != nullptr && !record->scope.empty() && !is_mistaken ? " in its scope" : "",
        kHuntAdvice));
  }
  return obstacles;
}

/// Whether the stored results can have given the stored exit code, with nothing else in the way.
bool explains_exit_code(const StoredRun& run, const TestedCounts& counts, bool has_baseline) {
  const int code = *run.record.exit_code;
  if (code == 0 || counts.failures > 0) return true;
  // Lost coverage or speed fails a run in which no result fails. Only a baseline shows that again.
  if (code == 1) return has_baseline && run.record.had_baseline;
  return !under_floor(run, counts).empty();
}

}  // namespace

void TestedCounts::add(const ResultKind& result, const FailurePolicy& policy) {
  ++results;
  failures += policy.fails(result.verdict) ? 1 : 0;
  OfImplementation& own = implementations[result.implementation];
  const int64_t tested = result.was_tested ? 1 : 0;
  own.tested += tested;
  if (!result.in_scope) return;
  ++own.in_scope;
  own.tested_in_scope += tested;
}

std::vector<std::string> obstacles_of(const StoredRun& run, bool has_baseline,
                                      const std::vector<std::string>& of_gate) {
  const FailurePolicy policy = run.policy();
  TestedCounts counts;
  for (const StoredResult& result : run.results) counts.add(*result.kind, policy);
  if (run.record.command == "run") counts.repeated = ResultLookup(run.results).count_repeated();
  return obstacles_of(run, counts, has_baseline, of_gate);
}

std::vector<std::string> obstacles_of(const StoredRun& run, const TestedCounts& counts,
                                      bool has_baseline, const std::vector<std::string>& of_gate) {
  const RunRecord& record = run.record;
  if (!run.finished() && run.is_hunt()) return {"the hunt is unfinished"};
  if (!run.finished()) return {"the run is unfinished; complete it with --resume"};
  if (record.stopped_early) return {"--fail-fast stopped the run; complete it with --resume"};
  if (record.shard) return {"this is " + record.shard->lone_text()};
  std::vector<std::string> obstacles;
  const auto add = [&](const std::vector<std::string>& more) {
    obstacles.insert(obstacles.end(), more.begin(), more.end());
  };
  const int64_t expected = record.cases * std::ssize(record.implementations);
  if (!run.is_bisection() && counts.results < expected) {
    obstacles.push_back("results.jsonl holds " + with_commas(counts.results) + " of the run's " +
                        counted(expected, "result"));
  }
  if (counts.repeated > 0) {
    obstacles.push_back("results.jsonl repeats " + counted(counts.repeated, "result") +
                        "; keep one line for each case and implementation");
  }
  if (record.min_tested && !run.is_bisection()) add(under_min_tested(record, counts));
  add(record.untested);
  add(of_gate);
  const auto was_tested = [](const auto& entry) { return entry.second.tested > 0; };
  if (std::ranges::none_of(counts.implementations, was_tested)) {
    const bool may_hunt = !run.is_hunt() && run.extension == nullptr;
    if (obstacles.empty())
      obstacles.push_back("no case was tested" + (may_hunt ? std::string("; ") + kHuntAdvice : ""));
  } else if (!has_baseline) {
    add(under_floor(run, counts));
  }
  if (obstacles.empty() && !explains_exit_code(run, counts, has_baseline)) {
    obstacles.push_back(fmt::format(
        "run.json has exit code {}, which the stored results do not explain{}", *record.exit_code,
        record.had_baseline && !has_baseline ? "; give the --baseline that it ran with" : ""));
  }
  return obstacles;
}

}  // namespace attndiff
