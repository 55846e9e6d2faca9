#include <iostream>

#include "cases/input_error.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/gate.hpp"
#include "harness/cli/output.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {

int report_command(const Arguments& arguments) {
  const ReportFormat* chosen =
      arguments.format.empty() ? nullptr : &report_format(arguments.format);
  if (chosen == nullptr && !arguments.out.empty())
    throw InputError("--out", "it names one file, so choose a --format too");
  const Gate gate = read_gate(arguments);
  const StoredRun run = load_run(arguments.subject);
  const Comparison judged = gate.is_set() ? gate.judge(run) : Comparison{};
  const Comparison* comparison = gate.is_set() ? &judged : nullptr;
  if (chosen != nullptr) {
    write_output(arguments.out, chosen->render(run, comparison));
    return kNothingFailed;
  }
  for (const ReportFormat& format : report_formats()) {
    const std::filesystem::path file = run.folder / format.file_name;
    write_output(file, format.render(run, comparison));
    std::cout << printable(file.string()) << '\n';
  }
  return kNothingFailed;
}

}  // namespace attndiff
