#include "harness/selftest/selftest.hpp"

#include <algorithm>
#include <atomic>
#include <future>

#include "harness/process/interruption.hpp"
#include "harness/selftest/fault_trials.hpp"
#include "harness/selftest/honest_trials.hpp"

namespace attndiff::selftest {
namespace {

using Job = std::function<void(FaultTrials&)>;

/// A job that breaks keeps the run from being green, and the others go on.
void run_jobs(const std::vector<Job>& jobs, int64_t threads, const SelftestPlan& plan,
              Ledger& ledger) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    FaultTrials trials(plan.settings, plan.gpu, ledger);
    for (size_t i = next++; i < jobs.size(); i = next++) {
      try {
        jobs[i](trials);
      } catch (const Interrupted&) {
        throw;
      } catch (const std::exception& error) {
        ledger.add_obstacle(error.what());
      }
    }
  };
  std::vector<std::future<void>> workers;
  for (int64_t i = 0; i < threads; ++i) workers.push_back(std::async(std::launch::async, work));
  for (std::future<void>& worker : workers) worker.get();
}

void run_blind_part(const SelftestPlan& plan, const BlindSuite& suite, Ledger& ledger) {
  std::vector<Job> jobs;
  // The longest jobs start first.
  for (const Probe& probe : suite.faults) {
    jobs.insert(probe.written().needs_large_case ? jobs.begin() : jobs.end(),
                [&](FaultTrials& trials) { trials.run_blind(probe, suite); });
  }
  const Job controls = [&](FaultTrials&) {
    if (!suite.has_controls) return;
    std::map<std::string, std::vector<Case>> by_kernel;
    for (const Case& c : suite.cases)
      by_kernel[blind_kernel(operator_of(c), plan.gpu)].push_back(c);
    for (const auto& [name, cases] : by_kernel)
      run_honest(cases, {find_implementation(name, "", "selftest")}, plan.settings, ledger);
  };
  // The host's memory may hold only one of the widest cases.
  const bool on_gpu = plan.gpu.problem.empty();
  if (on_gpu) jobs.insert(jobs.begin(), controls);
  run_jobs(jobs, plan.jobs, plan, ledger);
  if (!on_gpu) run_jobs({controls}, 1, plan, ledger);
}

}  // namespace

void run_selftest(const SelftestPlan& plan, Ledger& ledger) {
  int64_t steps =
      std::ssize(plan.probes) * std::ssize(plan.lengths) + std::ssize(plan.honest_cases);
  for (const BlindSuite& suite : plan.blind)
    steps += std::ssize(suite.faults) + (suite.has_controls ? std::ssize(suite.cases) : 0);
  ledger.expect(steps);
  for (const BlindSuite& suite : plan.blind) run_blind_part(plan, suite, ledger);
  const auto trials_of = [&](std::vector<Probe> probes) -> Job {
    return [&plan, probes = std::move(probes)](FaultTrials& trials) {
      for (const Probe& probe : probes) trials.run(probe, plan.lengths);
    };
  };
  std::vector<Job> timed;
  std::vector<Job> together;
  std::vector<Probe> large;
  for (const Probe& probe : plan.probes) {
    if (probe.takes_gigabytes) {
      large.push_back(probe);
    } else {
      (probe.symptom == Verdict::slow ? timed : together).push_back(trials_of({probe}));
    }
  }
  // The longest jobs start first. Each share of the honest cases loads every library again.
  together.insert(together.begin(), trials_of(large));
  for (std::vector<Case>& share : share_out(plan.honest_cases, (plan.jobs + 2) / 3)) {
    if (share.empty()) continue;
    together.insert(together.begin(), [&, cases = std::move(share)](FaultTrials&) {
      run_honest(cases, plan.honest_kernels, plan.settings, ledger);
    });
  }
  run_jobs(timed, 1, plan, ledger);
  run_jobs(together, plan.jobs, plan, ledger);
}

}  // namespace attndiff::selftest
