#include "harness/cli/selftest_command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "cases/input_error.hpp"
#include "cases/suite/quick_part.hpp"
#include "cases/text.hpp"
#include "harness/cli/device_flag.hpp"
#include "harness/cli/flags.hpp"
#include "harness/cli/gate.hpp"
#include "harness/cli/plan.hpp"
#include "harness/config/suite_file.hpp"
#include "harness/judge/lineup/gpu_probe.hpp"
#include "harness/process/installation.hpp"
#include "harness/process/interruption.hpp"
#include "harness/selftest/scorecard.hpp"
#include "harness/selftest/selftest.hpp"
#include "harness/sweep/environment.hpp"
#include "reports/terminal_text.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {
namespace {

std::vector<int64_t> selftest_lengths(const std::string& text) {
  // The probes place their faults by whole tiles, and within the first thousand keys.
  constexpr int64_t kStep = 1 << 10;
  std::vector<int64_t> lengths;
  for (const std::string& word : split(text, ",")) {
    const int64_t length = parse_count(word).value_or(0);
    if (length < kStep || length > kStep << 12 || length % kStep != 0)
      throw InputError("--lengths", "expected multiples of 1k up to 4M, not " + in_quotes(word));
    if (std::ranges::count(lengths, length) == 0) lengths.push_back(length);
  }
  if (lengths.empty()) throw InputError("--lengths", "name at least one, as in 1k,8k");
  return lengths;
}

void keep_named_probes(const std::vector<std::string>& wanted,
                       std::vector<selftest::Probe>& probes) {
  std::vector<std::string> names;
  for (const selftest::Probe& probe : probes) names.push_back(probe.fault);
  for (const std::string& name : wanted) {
    if (std::ranges::count(names, name) == 0)
      throw InputError("--fault", unknown_name("fault", name, names));
  }
  if (wanted.empty()) return;
  std::erase_if(probes, [&](const selftest::Probe& probe) {
    return std::ranges::count(wanted, probe.fault) == 0;
  });
}

selftest::SelftestPlan plan_selftest(const Arguments& arguments, const SelftestFlags& flags) {
  constexpr int64_t kMostJobs = 12;
  selftest::SelftestPlan plan;
  plan.settings = read_settings(arguments);
  plan.gpu = probe_gpu(plan.settings);
  const bool on_gpu = plan.gpu.problem.empty();
  const bool small = arguments.quick || !on_gpu;
  plan.jobs =
      !flags.jobs.empty() ? parse_jobs(flags.jobs) : std::min<int64_t>(thread_count(), kMostJobs);
  plan.lengths = selftest_lengths(!flags.lengths.empty() ? flags.lengths
                                  : small                ? "1k,8k"
                                                         : "1k,8k,128k,1M");
  std::vector<selftest::Probe> probes = selftest::all_probes(small, on_gpu);
  keep_named_probes(flags.faults, probes);
  const auto runs_faults = [&](const char* part) {
    return flags.part == "all" || flags.part == "faults" || flags.part == part;
  };
  if (runs_faults("lengths")) plan.probes = probes;
  if (runs_faults("blind")) {
    std::ranges::copy_if(probes, std::back_inserter(plan.blind_faults),
                         [](const auto& probe) { return probe.symptom != Verdict::slow; });
    plan.blind.is_quick_part = arguments.quick;
    plan.blind.has_controls = flags.faults.empty();
    // By its path, since a file of that name in this folder would take its place.
    const SuiteFile gate = open_suite(data_folder() / "suites" / "pr.yaml", {});
    plan.blind.cases = (arguments.quick ? quick_part : expand)(gate.suite, throw_if_interrupted);
  }
  if ((flags.part == "all" || flags.part == "honest") && flags.faults.empty()) {
    const SuiteFile file = open_suite(flags.honest, {});
    plan.honest_cases = (small ? quick_part : expand)(file.suite, throw_if_interrupted).unpacked();
    plan.honest_kernels = choose_implementations(arguments, file.suite.implementations, file.folder,
                                                 file.suite.implementations_where);
    // Each import of PyTorch would cost as much as all the small cases do.
    if (small && arguments.implementations.empty())
      std::erase_if(plan.honest_kernels, [](const auto& config) { return config.is_python(); });
  }
  if (plan.settings.device == DeviceChoice::gpu && !on_gpu)
    throw std::runtime_error(no_gpu_text(plan.settings, plan.gpu.problem));
  if (plan.settings.device == DeviceChoice::automatic && !on_gpu) {
    std::cerr << "attndiff: WARNING: running the selftest on the CPU; NO GPU was found: "
              << first_line(plan.gpu.problem) << '\n';
  }
  return plan;
}

/// A confirmed fault of a real kernel is no false alarm.
void waive_alarms(const Gate& gate, const RunStore& store, selftest::Findings& findings) {
  const StoredRun run = load_run(store.folder());
  for (const Comparison comparison = gate.judge(run);
       const Finding& finding : comparison.findings) {
    if (!finding.waiver) continue;
    findings.waived +=
        static_cast<int64_t>(std::erase_if(findings.false_alarms, [&](const Result& alarm) {
          return alarm.implementation == finding.result().implementation &&
                 case_id(alarm.axes) == case_id(finding.result().axes);
        }));
  }
  findings.notes.push_back(counted(findings.waived, "failure") + " of honest kernels waived.");
}

void note_gaps(const Arguments& arguments, const selftest::SelftestPlan& plan,
               selftest::Findings& findings) {
  if (const int64_t untested = count_trials(findings, selftest::FaultTrial::Outcome::untested);
      untested > 0)
    findings.obstacles.push_back(counted(untested, "trial") + " of a fault could not be run");
  for (const ImplementationConfig& config : plan.honest_kernels) {
    const auto tally = findings.honest.find(config.name);
    if (!arguments.implementations.empty() &&
        (tally == findings.honest.end() || tally->second.tested == 0))
      findings.obstacles.push_back("No case was tested on " + config.name + ".");
  }
  if (honest_results(findings) == 0) findings.obstacles.emplace_back("No honest case was tested.");
}

}  // namespace

CLI::App* add_selftest(CLI::App& app, Arguments& arguments, SelftestFlags& flags) {
  CLI::App* command = app.add_subcommand(
      "selftest",
      "Count the seeded faults that are caught, and the false alarms on honest kernels");
  command->add_flag("--quick", arguments.quick,
                    "The host-sized form, against the quick part of pr");
  add_value(*command, "--part", flags.part, "PART", "Which to run (all)")
      ->check(CLI::IsMember({"all", "faults", "blind", "lengths", "honest"}));
  add_repeatable(*command, "--fault", flags.faults, "NAME", "Only this fault; repeatable")
      ->delimiter(',')
      ->allow_extra_args();
  add_value(*command, "--lengths", flags.lengths, "LIST",
            "Of the faults' cases (1k,8k,128k,1M; host-sized: 1k,8k)");
  add_value(*command, "--honest", flags.honest, "SUITE",
            "The cases for honest kernels (honest-kernels)");
  add_repeatable(*command, "--impl", arguments.implementations, "NAME",
                 "An honest kernel, in place of the suite's; repeatable")
      ->allow_extra_args();
  add_value(*command, "--waivers", arguments.waivers, "FILE",
            "Confirmed faults of those kernels, in YAML");
  add_value(*command, "--jobs", flags.jobs, "N", "Parts that run at once (the cores, up to 12)");
  add_value(*command, "--device", arguments.device, "auto|cpu|gpu[:N]", "Where to run (auto)");
  add_value(*command, "--python", arguments.python, "PATH",
            "Interpreter for Python implementations (python3)");
  add_value(*command, "--timeout", arguments.timeout, "TIME",
            "A call that takes longer is a hang (30s)");
  add_value(*command, "--out", arguments.out, "DIR",
            "Results folder (a new one under attndiff-out/)");
  command->add_flag("--overwrite", arguments.overwrite, "Replace the results in --out");
  return command;
}

int selftest_command(const Arguments& arguments, const SelftestFlags& flags) {
  const auto start = std::chrono::steady_clock::now();
  const Gate gate = read_gate(arguments);
  const selftest::SelftestPlan plan = plan_selftest(arguments, flags);
  RunStore store(arguments.out.empty() ? RunStore::fresh_folder("selftest")
                                       : std::filesystem::path(arguments.out),
                 arguments.overwrite ? RunStore::Earlier::overwrite : RunStore::Earlier::refuse);
  RunRecord record;
  record.command = record.suite = "selftest";
  record.started = time_now();
  record.host = host_facts();
  record.gpu = gpu_facts(plan.gpu);
  store.replace_file("run.json", run_json(record));
  std::cout << "selftest: "
            << counted(std::max(std::ssize(plan.probes), std::ssize(plan.blind_faults)), "fault")
            << " and " << counted(std::ssize(plan.honest_cases), "honest case") << ", on "
            << (plan.gpu.problem.empty() ? printable(plan.gpu.name) : "the CPU") << "\n\n"
            << std::flush;

  selftest::Findings findings;
  findings.lengths = plan.lengths;
  findings.blind_suite = plan.blind.is_quick_part ? "pr --quick" : "pr";
  for (const selftest::Probe& probe : selftest::all_probes(true, false)) {
    if (probe.symptom == Verdict::slow && flags.faults.empty())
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
    selftest::Ledger ledger(store, record, findings);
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
  note_gaps(arguments, plan, findings);
  const int64_t missed = count_trials(findings, selftest::FaultTrial::Outcome::missed);
  const int64_t caught = count_trials(findings, selftest::FaultTrial::Outcome::caught);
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

}  // namespace attndiff
