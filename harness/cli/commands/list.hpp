#pragma once

#include <algorithm>
#include <array>
#include <iostream>

#include "cases/operator_type.hpp"
#include "cases/suite/expand.hpp"
#include "cases/text.hpp"
#include "harness/cli/shared_flags.hpp"
#include "harness/config/seeded_config.hpp"
#include "harness/config/suite_file.hpp"
#include "harness/process/installation.hpp"
#include "harness/process/interruption.hpp"
#include "harness/sweep/exit_code.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff::list_command {

struct Arguments {
  CaseChoice cases;  // its suite may be the name of a listing instead
};

using Table = std::vector<std::vector<std::string>>;

inline void list_suites() {
  Table table;
  for (const std::string& name : shipped_names("suites")) {
    const Suite suite = open_suite(data_folder() / "suites" / (name + ".yaml"), {}).suite;
    table.push_back({name, counted(std::ssize(expand(suite)), "case"), suite.description});
  }
  std::cout << "Suites\n" << table_text(table, "lrl");
}

inline void list_implementations() {
  Table table;
  for (const std::string& name : shipped_names("implementations")) {
    table.push_back({name, find_implementation(name, "", name).description});
  }
  std::cout << "Implementations\n" << table_text(table, "ll");
}

inline void list_models() {
  Table table;
  for (const Model& model : shipped_models()) {
    std::vector<std::string> axes;
    for (const ValueSet& set : model.axes)
      axes.push_back(std::string(set.axis().name) + "=" + value_text(set.axis(), set.at(0)));
    table.push_back({model.name, join(axes, " ")});
  }
  std::cout << "Models\n" << table_text(table, "ll");
}

inline void list_faults() {
  std::cout << faults_text();
}

inline bool is_read_by(const OperatorType& type, const Axis& axis) {
  return axis.operators.has(type.id) && !axis.ignored_by.has(type.id);
}

inline void list_operators() {
  Table table;
  for (const OperatorType& type : operator_table()) {
    std::vector<std::string> axes;
    for (const Axis& axis : axis_table()) {
      if (is_read_by(type, axis)) axes.emplace_back(axis.name);
    }
    table.push_back({std::string(type.name), std::string(type.help)});
    table.push_back({"", "outputs " + join({type.outputs.begin(), type.outputs.end()}, ", ") +
                             "; control " + std::string(type.control)});
    table.push_back({"", "axes " + join(axes, ", ")});
  }
  std::cout << "Operators\n" << table_text(table, "ll");
}

/// A matrix that names no inputs gets two, and the second depends on the operator.
inline std::string default_inputs(const Axis& inputs) {
  const auto pair_with = [&](Generator second) {
    return value_text(inputs, inputs.usual()) + " and " + value_text(inputs, axis_value(second));
  };
  const Generator usual = operator_of(Case{}).second_inputs;
  std::string text = pair_with(usual);
  for (const OperatorType& type : operator_table()) {
    if (type.second_inputs != usual)
      text += "; for " + std::string(type.name) + ", " + pair_with(type.second_inputs);
  }
  return text;
}

inline std::string operators_of(const Axis& axis) {
  std::vector<std::string> reading;
  std::vector<std::string> ignoring;
  for (const OperatorType& type : operator_table()) {
    if (axis.operators.has(type.id))
      (is_read_by(type, axis) ? reading : ignoring).emplace_back(type.name);
  }
  if (reading.size() == operator_table().size()) return "every operator";
  return join(reading, ", ") + (ignoring.empty() ? "" : "; ignored by " + join(ignoring, ", "));
}

inline void list_axes() {
  Table table;
  for (const Axis& axis : axis_table()) {
    const std::string usual =
        axis.is<&Case::inputs>() ? default_inputs(axis) : value_text(axis, axis.usual());
    table.push_back({std::string(axis.name), std::string(axis.help)});
    table.push_back({"", accepted_values(axis) + "; default " + usual});
    table.push_back({"", "for " + operators_of(axis)});
  }
  std::cout << "Axes\n" << table_text(table, "ll");
}

inline void list_cases(const CaseChoice& cases) {
  const Plan plan = make_plan(cases, {});
  for (const Case& c : plan.cases) {
    throw_if_interrupted();
    if (!(std::cout << hex64(case_id(c)) << "  " << case_text(c) << '\n')) return;
  }
  std::cout.flush();
  std::cerr << printable(plan.name) << ": " << counted(std::ssize(plan.cases), "case")
            << "; axes at their defaults are left out (`attndiff list axes`)\n";
}

struct Listing {
  std::string_view name;
  void (*print)();
};

inline constexpr std::array<Listing, 6> kListings = {{{"suites", list_suites},
                                                      {"implementations", list_implementations},
                                                      {"operators", list_operators},
                                                      {"axes", list_axes},
                                                      {"models", list_models},
                                                      {"faults", list_faults}}};

inline void add_flags(CLI::App& command, Arguments& arguments) {
  std::vector<std::string> names;
  for (const Listing& listing : kListings) names.emplace_back(listing.name);
  command.add_option("subject", arguments.cases.suite, "A suite, or: " + join(names, ", "));
  add_narrowing_flags(command, arguments.cases);
}

inline int execute(const Arguments& arguments) {
  const std::string_view subject = arguments.cases.suite;
  if (subject.empty()) {
    list_suites();
    list_implementations();
    std::cout << "See also: attndiff list SUITE | operators | axes | models | faults\n";
  } else if (const auto* listing = std::ranges::find(kListings, subject, &Listing::name);
             listing != kListings.end()) {
    listing->print();
  } else {
    list_cases(arguments.cases);
  }
  return kNothingFailed;
}

}  // namespace attndiff::list_command
