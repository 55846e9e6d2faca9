#pragma once

#include <optional>

#include "cases/suite/share.hpp"
#include "harness/cli/shard_flag.hpp"
#include "harness/cli/shared_flags.hpp"
#include "harness/sweep/run_plan.hpp"

namespace attndiff::run_command {

struct Arguments {
  CaseChoice cases;
  ImplementationChoice implementations;
  Spread spread;
  OutputFolder out;
  GateFiles gate;
  std::optional<double> min_tested;
  std::optional<double> fail_slower;
  bool fail_fast = false;
  std::optional<ShardRecord> shard;
};

inline void add_flags(CLI::App& command, Arguments& arguments) {
  Settings& settings = arguments.implementations.settings;
  add_case_flags(command, arguments.cases);
  add_implementation_flags(command, arguments.implementations, &arguments.spread);
  add_judging_flags(command, settings);
  add_fail_on_flag(command, settings.policy);
  add_resumable_output_flags(command, arguments.out);
  add_gate_flags(command, arguments.gate);
  add_value(command, "--fail-slower", arguments.fail_slower, "FACTOR",
            "Also fail a case that takes this many times its baseline's time, as in 1.1")
      ->transform(number_above(1))
      ->needs("--baseline");
  add_value(command, "--jobs", arguments.spread.jobs, "N",
            "Cases that run at once; with several GPUs, on each (1)")
      ->transform(count_between(1, kMostJobsAsked));
  add_value(command, "--max-slowdown", settings.max_slowdown, "FACTOR",
            "A result is slow past this many times the first implementation's time")
      ->transform(number_above(1));
  add_read(command, "--min-tested", into(arguments.min_tested, parse_share), "SHARE",
           "Exit 125 unless each implementation is tested on this share of the cases, as in 90%");
  command.add_flag("--fail-fast", arguments.fail_fast,
                   "Stop at the first result that would fail the run; --resume completes it");
  add_read(command, "--shard", into(arguments.shard, parse_shard), "I/N|slurm",
           "Run one part of the sweep, as in 1/4; `merge` joins the parts")
      ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
}

inline int execute(const Arguments& arguments) {
  Plan plan = make_plan(arguments.cases, arguments.implementations);
  if (arguments.min_tested) plan.min_tested = arguments.min_tested;
  if (arguments.fail_slower && plan.settings.repeat == 0)
    throw InputError("--fail-slower", "it times reruns, and --repeat 0 makes none");
  plan.fail_slower = arguments.fail_slower;
  if (arguments.shard) keep_shard(*arguments.shard, plan);
  Session session("run", arguments.out, arguments.gate);
  return run_plan(plan, arguments.spread, arguments.fail_fast, session);
}

}  // namespace attndiff::run_command
