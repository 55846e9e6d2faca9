#pragma once

#include <CLI/CLI.hpp>

#include "harness/cli/arguments.hpp"
#include "harness/cli/flags.hpp"

namespace attndiff {

/// The subcommand, with all its flags but those that choose and run an implementation.
inline CLI::App* add_explain_command(CLI::App& app, Arguments& arguments) {
  CLI::App* explain = app.add_subcommand(
      "explain", "Shrink a failure, find its cause, and write a reproducer and a bug report");
  explain->add_option("folder", arguments.subject, "The results of a run or a bisection");
  explain->add_option("id", arguments.id,
                      "A result's id, or its first digits (the smallest failure)");
  add_repeatable(*explain, "--case", arguments.cases, "TEXT",
                 "One case in place of a folder; it needs --impl");
  add_value(*explain, "--rows", arguments.rows, "auto|all|N",
            "Rows of each case that the oracle checks");
  add_value(*explain, "--oracle", arguments.oracle, "auto|eigen|gpu", "Which fp64 oracle judges");
  add_value(*explain, "--repeat", arguments.repeat, "N", "Reruns of each call, to hunt rare races");
  add_value(*explain, "--max-rel-l2", arguments.max_rel_l2, "NUMBER",
            "Also fail above this relative L2");
  add_value(*explain, "--time-limit", arguments.time_limit, "TIME",
            "Start no new case after this long (5m)");
  add_value(*explain, "--out", arguments.out, "DIR",
            "Folder for the reproducer (a new one under attndiff-out/)");
  explain->add_flag("--overwrite", arguments.overwrite, "Replace the explanation in --out");
  return explain;
}

}  // namespace attndiff
