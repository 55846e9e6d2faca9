#include "harness/selftest/run_request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "cases/text.hpp"
#include "harness/process/interruption.hpp"
#include "harness/selftest/scorecard.hpp"
#include "harness/sweep/environment.hpp"
#include "harness/sweep/exit_code.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff::selftest {
namespace {

/// A confirmed fault of a real kernel is no false alarm.
void waive_alarms(const Gate& gate, const RunStore& store, Findings& findings) {
  const StoredRun run = load_run(store.folder());
  for (const Comparison comparison = gate.judge(run);
       const Finding& finding : comparison.findings) {
    if (!finding.waiver) continue;
    findings.waived +=
        static_cast<int64_t>(std::erase_if(findings.false_alarms, [&](const Result& alarm) {
          return alarm.implementation == finding.result().implementation() &&
                 case_id(alarm.axes) == finding.result().id;
        }));
  }
  findings.notes.push_back(counted(findings.waived, "failure") + " of honest kernels waived.");
}

void note_gaps(const Request& request, const SelftestPlan& plan, Findings& findings) {
  if (const int64_t untested = count_trials(findings, FaultTrial::Outcome::untested); untested > 0)
    findings.obstacles.push_back(counted(untested, "trial") + " of a fault could not be run");
  for (const ImplementationConfig& config : plan.honest_kernels) {
    const auto tally = findings.honest.find(config.name);
    // One that loaded has a tally, even if it declined every case.
    const bool has_loaded = tally != findings.honest.end();
    if (request.honest_kernels.names.empty()
            ? !has_loaded && !is_optional(config, plan.is_shipped_suite)
            : !has_loaded || tally->second.tested == 0)
      findings.obstacles.push_back("No case was tested on " + config.name + ".");
  }
  if (honest_results(findings) == 0) findings.obstacles.emplace_back("No honest case was tested.");
}

}  // namespace

int run_request(const Request& request) {
  const auto start = std::chrono::steady_clock::now();
  const Gate gate = read_gate(request.gate);
  const SelftestPlan plan = plan_selftest(request);
  RunStore store(request.out.or_fresh("selftest"), request.out.earlier());
  RunRecord record;
  record.command = record.suite = "selftest";
  record.started = time_now();
  record.host = host_facts();
  record.gpu = gpu_facts(plan.gpu);
  store.replace_file("run.json", run_json(record));
  const int64_t blind_faults = plan.blind.empty() ? 0 : std::ssize(plan.blind.front().faults);
  std::cout << "selftest: " << counted(std::max(std::ssize(plan.probes), blind_faults), "fault")
            << " and " << counted(std::ssize(plan.honest_cases), "honest case") << ", on "
            << (plan.gpu.problem.empty() ? printable(plan.gpu.name) : "the CPU") << "\n\n"
            << std::flush;

  Findings findings;
  findings.lengths = plan.lengths;
  for (const BlindSuite& suite : plan.blind) findings.blind_suites.push_back(suite.name);
  for (const Probe& probe : all_probes(true, false)) {
    if (probe.symptom == Verdict::slow && request.faults.empty())
      findings.faults_of_speed.push_back(probe.fault);
  }
  const auto publish = [&] {
    record.seconds = Seconds(std::chrono::steady_clock::now() - start).count();
    store.sync();
    store.replace_file("run.json", run_json(record));
    store.replace_file("selftest.json", scorecard_json(findings));
    std::cout << scorecard_text(findings);
  };
  try {
    Ledger ledger(store, record, findings);
    run_selftest(plan, ledger);
  } catch (const Interrupted&) {
    publish();
    std::cout << "INTERRUPTED. Results so far: " << printable(store.folder().string()) << '\n';
    throw;
  }
  if (gate.is_set()) {
    store.replace_file("run.json", run_json(record));
    waive_alarms(gate, store, findings);
  }
  note_gaps(request, plan, findings);
  const int64_t missed = count_trials(findings, FaultTrial::Outcome::missed);
  const int64_t caught = count_trials(findings, FaultTrial::Outcome::caught);
  const int code = exit_code_of(missed > 0 || !findings.false_alarms.empty(), findings.obstacles);
  record.exit_code = code;
  record.untested = findings.obstacles;
  publish();
  std::cout << closing_text(code, findings.obstacles)
            << fmt::format("caught in {} of {}, with {} in {}, in {:.1f} s. Results: {}\n", caught,
                           counted(caught + missed, "trial"),
                           counted(std::ssize(findings.false_alarms), "false alarm"),
                           counted(honest_results(findings), "honest result"), record.seconds,
                           printable(store.folder().string()));
  return code;
}

}  // namespace attndiff::selftest
