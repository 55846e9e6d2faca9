#pragma once

#include "harness/cli/shared_flags.hpp"
#include "harness/search/bisect_plan.hpp"

namespace attndiff::bisect_command {

struct Arguments {
  CaseChoice cases;
  ImplementationChoice implementations;
  OutputFolder out;
  GateFiles gate;
  SearchRange range{&axis_of(field_of<&Case::kv_len>)};
  SearchOptions options;
};

inline void add_flags(CLI::App& command, Arguments& arguments) {
  add_case_flags(command, arguments.cases);
  add_implementation_flags(command, arguments.implementations);
  add_judging_flags(command, arguments.implementations.settings);
  add_fail_on_flag(command, arguments.implementations.settings.policy);
  add_resumable_output_flags(command, arguments.out);
  add_gate_flags(command, arguments.gate);

  SearchRange& range = arguments.range;
  const auto read_axis = [&range](const std::string& text) {
    range.axis = &integer_axis_named(text);
  };
  const auto read_range = [&range](const std::string& text) {
    range = parse_search_range(*range.axis, text);
  };
  add_read(command, "--axis", read_axis, "AXIS", "An integer axis (kv_len)");
  add_read(command, "--range", read_range, "FIRST..LAST", "Where to search, as in 1..1M")
      ->required();
  add_value(command, "--max-modulus", arguments.options.max_modulus, "N",
            "Seek periodic patterns up to this modulus; 1 seeks none, and is quickest (256)")
      ->transform(count_between(1, kLargestModulus));
  command.add_flag(
      "--thorough", arguments.options.thorough,
      "Scan for patterns where probes are dear, and around what looks like one threshold");
}

inline int execute(const Arguments& arguments) {
  const Plan plan = make_plan(arguments.cases, arguments.implementations);
  Session session("bisect", arguments.out, arguments.gate);
  return bisect_plan(plan, arguments.range, arguments.options, session);
}

}  // namespace attndiff::bisect_command
