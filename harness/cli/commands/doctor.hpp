#pragma once

#include <iostream>

#include "cases/operator_type.hpp"
#include "harness/cli/doctor_report.hpp"
#include "harness/cli/shared_flags.hpp"
#include "harness/judge/judge.hpp"
#include "harness/judge/lineup/lineup.hpp"
#include "harness/process/installation.hpp"
#include "harness/sweep/environment.hpp"
#include "harness/sweep/exit_code.hpp"
#include "harness/worker/host_memory.hpp"
#include "oracles/simd/simd_level.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff::doctor_command {

struct Arguments {
  ImplementationChoice implementations;
  bool report = false;
};

inline constexpr const char* kReportFile = "attndiff-report.json";

inline void add_flags(CLI::App& command, Arguments& arguments) {
  add_implementation_flags(command, arguments.implementations);
  command.add_flag("--report", arguments.report,
                   "Run a few minutes of cases, and write attndiff-report.json for a bug report");
}

using Table = std::vector<std::vector<std::string>>;

inline void print_facts(const char* title, const Facts& facts) {
  Table table;
  for (const auto& [name, value] : facts) table.push_back({name, value});
  std::cout << title << '\n' << table_text(table, "ll") << '\n';
}

/// Loading proves little: a library built for another GPU loads and fails at its first launch.
inline Result try_small_case(Implementation& implementation, const Settings& settings) {
  Judge judge(settings);
  Result first = judge.judge(Case{}, implementation);
  if (first.verdict != Verdict::unsupported) return first;
  std::vector<std::string> texts = {"dtype=bf16", "dtype=fp32", "causal=false", "layout=paged",
                                    "layout=packed"};
  for (const OperatorType& type : operator_table()) {
    if (type.call_name == nullptr) continue;
    texts.push_back("operator=" + std::string(type.name));
    texts.push_back(texts.back() + " dtype=bf16");
  }
  for (const std::string& text : texts) {
    Result result = judge.judge(parse_case(text), implementation);
    if (result.verdict != Verdict::unsupported) return result;
  }
  return first;
}

inline int execute(const Arguments& arguments) {
  const auto& [names, settings] = arguments.implementations;
  const std::vector<ImplementationConfig> configs = choose_implementations(
      names, shipped_names("implementations"), "", "the shipped implementations");
  Facts host = host_facts();
  host.emplace_back("memory free", std::to_string(available_host_bytes() >> 20) + " MiB");
  host.emplace_back("oracle SIMD", simd_level().name);
  host.emplace_back("libraries", lib_folder());
  host.emplace_back("python", settings.python);
  print_facts("attndiff " ATTNDIFF_VERSION, host);

  Lineup lineup(configs, settings, nullptr);
  const bool has_gpu = lineup.gpu().problem.empty();
  print_facts(
      "GPU", has_gpu ? gpu_facts(lineup.gpu()) : Facts{{"none", first_line(lineup.gpu().problem)}});

  Table table;
  bool all_load = true;
  bool any_fails = false;
  for (Implementation& member : lineup.members()) {
    if (!member.is_loaded()) {
      table.push_back({member.config().name, "missing", first_line(member.loaded().problem)});
      all_load = false;
      continue;
    }
    const Result result = try_small_case(member, settings);
    any_fails = any_fails || always_fails(result.verdict);
    const LoadReply& loaded = member.loaded();
    std::string where =
        loaded.version + " on the " +
        (member.on_gpu() ? loaded.gpu + " (" + first_line(loaded.tracing) + ")" : "CPU");
    if (!loaded.buffers.empty()) where += ", with " + loaded.buffers;
    const bool passed = result.verdict == Verdict::pass;
    table.push_back({member.config().name, passed ? "ok" : std::string(name_of(result.verdict)),
                     passed ? where : where + ": " + first_line(result.message)});
  }
  std::cout << "Implementations, each tried on one small case\n" << table_text(table, "lll");

  if (has_gpu) {
    GpuOracle& oracle = lineup.oracle();
    if (oracle.is_ready()) {
      std::cout << "\nThe GPU oracle agrees with Eigen, and uses "
                << (oracle.has_matrix_instructions() ? "fp64 matrix instructions"
                                                     : "its portable path")
                << ".\n";
      if (oracle.screens() && oracle.screens_on_matrices())
        std::cout << "So does its screen, on 16-bit matrix instructions.\n";
    }
    any_fails = any_fails || !oracle.faults().empty();
  }
  if (arguments.report && write_doctor_report(lineup, kReportFile)) any_fails = true;

  if (lineup.lacks_gpu() || (!all_load && !names.empty())) return kCouldNotTest;
  return any_fails ? kFailureFound : kNothingFailed;
}

}  // namespace attndiff::doctor_command
