#include <iostream>

#include "cases/suite/expand.hpp"
#include "cases/text.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/plan.hpp"
#include "harness/config/seeded_config.hpp"
#include "harness/config/suite_file.hpp"
#include "harness/process/installation.hpp"
#include "harness/process/interruption.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

using Table = std::vector<std::vector<std::string>>;

void list_suites() {
  Table table;
  for (const std::string& name : shipped_names("suites")) {
    const Suite suite = open_suite(data_folder() / "suites" / (name + ".yaml"), {}).suite;
    table.push_back({name, counted(std::ssize(expand(suite)), "case"), suite.description});
  }
  std::cout << "Suites\n" << table_text(table, "lrl");
}

void list_implementations() {
  Table table;
  for (const std::string& name : shipped_names("implementations")) {
    table.push_back({name, find_implementation(name, "", name).description});
  }
  std::cout << "Implementations\n" << table_text(table, "ll");
}

void list_models() {
  Table table;
  for (const Model& model : shipped_models()) {
    std::vector<std::string> axes;
    for (const ValueSet& set : model.axes)
      axes.push_back(std::string(set.axis().name) + "=" + value_text(set.axis(), set.at(0)));
    table.push_back({model.name, join(axes, " ")});
  }
  std::cout << "Models\n" << table_text(table, "ll");
}

void list_axes() {
  std::cout << "Axes\n";
  for (const Axis& axis : axis_table()) {
    const std::string fallback =
        axis.is<&Case::inputs>() ? "normal and telescope" : value_text(axis, axis.usual());
    std::cout << "  " << padded(axis.name, 15) << axis.help << "\n  " << padded("", 15)
              << accepted_values(axis) << "; default " << fallback << '\n';
  }
}

void list_cases(const Arguments& arguments) {
  const Plan plan = make_plan(arguments);
  for (const Case& c : plan.cases) {
    throw_if_interrupted();
    if (!(std::cout << hex64(case_id(c)) << "  " << case_text(c) << '\n')) return;
  }
  std::cout.flush();
  std::cerr << printable(plan.name) << ": " << counted(std::ssize(plan.cases), "case")
            << "; axes at their defaults are left out (`attndiff list axes`)\n";
}

}  // namespace

int list_command(const Arguments& arguments) {
  const std::string& subject = arguments.subject;
  if (subject.empty()) {
    list_suites();
    list_implementations();
    std::cout << "See also: attndiff list SUITE | axes | models | faults\n";
  } else if (subject == "suites") {
    list_suites();
  } else if (subject == "implementations") {
    list_implementations();
  } else if (subject == "models") {
    list_models();
  } else if (subject == "faults") {
    std::cout << faults_text();
  } else if (subject == "axes") {
    list_axes();
  } else {
    list_cases(arguments);
  }
  return kNothingFailed;
}

}  // namespace attndiff
