#pragma once

#include <iostream>
#include <set>
#include <string>

#include "harness/cli/shared_flags.hpp"
#include "harness/explain/output/explain_subject.hpp"
#include "harness/explain/stored_failure.hpp"
#include "harness/sweep/exit_code.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff::explain_command {

struct Arguments {
  std::string folder;
  std::string id;
  CaseChoice cases;
  ImplementationChoice implementations;
  Seconds time_limit{300};
  OutputFolder out;
  std::set<std::string> typed_flags;
};

inline void add_flags(CLI::App& command, Arguments& arguments) {
  command.add_option("folder", arguments.folder, "The results of a run or a bisection");
  command.add_option("id", arguments.id,
                     "A result's id, or its first digits (the smallest failure)");
  add_repeatable(command, "--case", appending_to(arguments.cases.texts), "TEXT",
                 "One case in place of a folder; it needs --impl");
  add_implementation_flags(command, arguments.implementations);
  add_judging_flags(command, arguments.implementations.settings);
  add_read(command, "--time-limit", into(arguments.time_limit, parse_duration), "TIME",
           "Start no new case after this long (5m)");
  add_output_flags(command, arguments.out)
      ->description("Folder for the reproducer (a new one under attndiff-out/)");
  command.callback([&command, &arguments] {
    for (const CLI::Option* option : command.parse_order())
      arguments.typed_flags.insert(option->get_name());
  });
}

/// Flags that were not typed take the values that the result was run with.
inline Settings settings_for(const Result& failure, const Arguments& arguments) {
  Settings settings = arguments.implementations.settings;
  CLI::App stored;
  add_worker_flags(stored, settings);
  add_judging_flags(stored, settings);
  for (CLI::Option* option : stored.get_options()) {
    const std::string value = failure.repro.value_of(option->get_name());
    if (!value.empty() && !arguments.typed_flags.contains(option->get_name()))
      option->add_result(value)->run_callback();
  }
  return settings;
}

/// Nothing if the folder holds no such failure.
inline std::optional<explain::Subject> choose_subject(const Arguments& arguments) {
  const std::vector<std::string>& names = arguments.implementations.names;
  if (arguments.folder.empty() == arguments.cases.texts.empty())
    throw InputError("give either a results folder, or --case and --impl");
  if (arguments.cases.texts.size() > 1) throw InputError("--case", "`explain` takes one case");
  if (names.size() > 1) throw InputError("--impl", "`explain` takes one implementation");
  if (!arguments.folder.empty()) {
    return explain::stored_subject(
        arguments.folder, arguments.id, names.empty() ? "" : names.front(),
        [&](const Result& failure) { return settings_for(failure, arguments); });
  }
  if (names.empty()) throw InputError("--case", "it needs --impl");
  const Plan plan = make_plan(arguments.cases, arguments.implementations);
  // Whoever names a case wants to hear of its drift too.
  return explain::Subject{
      {plan.cases[0], Verdict::drift}, plan.implementations.front(), plan.settings};
}

inline int execute(const Arguments& arguments) {
  if (const auto subject = choose_subject(arguments))
    return explain::explain_subject(*subject, arguments.time_limit, arguments.out);
  std::cout << printable(arguments.folder)
            << " holds no such result that is wrong, or an error, crash or hang.\n";
  return kNothingFailed;
}

}  // namespace attndiff::explain_command
