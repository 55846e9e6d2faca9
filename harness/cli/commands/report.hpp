#pragma once

#include <iostream>

#include "harness/cli/extensions.hpp"
#include "harness/cli/output.hpp"
#include "harness/cli/shared_flags.hpp"
#include "harness/sweep/exit_code.hpp"
#include "reports/formats/formats.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff::report_command {

struct Arguments {
  std::filesystem::path folder;
  GateFiles gate;
  const ReportFormat* format = nullptr;  // null for all
  std::filesystem::path out;
};

inline void add_flags(CLI::App& command, Arguments& arguments) {
  command.add_option("folder", arguments.folder, "The results of a run or a bisection")->required();
  add_gate_flags(command, arguments.gate);
  const auto read_format = [&arguments](const std::string& name) {
    arguments.format = &report_format(name);
  };
  CLI::Option* format = add_read(command, "--format", read_format, "FORMAT",
                                 "html, markdown, junit or csv (all four, into the folder)");
  add_value(command, "--out", arguments.out, "FILE", "Where to write that format (standard output)")
      ->needs(format);
}

inline int execute(const Arguments& arguments) {
  const Gate gate = read_gate(arguments.gate, all_extensions());
  if (arguments.format == &report_format("csv") && !gate.is_set()) {
    if (const StoredRun sweep = load_record(arguments.folder); sweep.record.command == "run") {
      write_output(arguments.out, [&](const TextSink& out) { csv_of_unread_sweep(sweep, out); });
      return kNothingFailed;
    }
  }
  const StoredRun run = load_run(arguments.folder, all_extensions());
  const Comparison judged = gate.is_set() ? gate.judge(run) : Comparison{};
  const Comparison* comparison = gate.is_set() ? &judged : nullptr;
  const auto write = [&](const std::filesystem::path& file, const ReportFormat& format) {
    write_output(file, [&](const TextSink& out) { format.render(run, comparison, out); });
  };
  if (arguments.format != nullptr) {
    write(arguments.out, *arguments.format);
    return kNothingFailed;
  }
  for (const ReportFormat& format : report_formats()) {
    const std::filesystem::path file = run.folder / format.file_name;
    write(file, format);
    std::cout << printable(file.string()) << '\n';
  }
  return kNothingFailed;
}

}  // namespace attndiff::report_command
