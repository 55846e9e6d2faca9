#include "harness/cli/sweep_ending.hpp"

#include <iostream>

#include "cases/text.hpp"
#include "reports/summary/separating_axes.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {

std::string print_sweep(const Summary& summary, const BitEquality& bits, Session& session,
                        const std::string& program) {
  std::cout << summary.text(bits, !session.is_gated());
  if (summary.failures() > 0 && summary.results() > 1 && !session.is_gated()) {
    const StoredRun stored = load_record(session.store().folder());
    std::cout << separating_axes_text(separating_axes_in_folder(stored));
  }
  if (summary.faults() > 0) {
    std::cout << "For a failure's cause and a reproducer: "
              << printable(shell_word(program) + " explain " +
                           shell_word(session.store().folder().string()))
              << '\n';
  }
  std::string outcome =
      with_commas(summary.failures()) + " of " + counted(summary.results(), "result") + " failed";
  if (summary.tested() < summary.results())
    outcome += ", " + with_commas(summary.results() - summary.tested()) + " not tested";
  return outcome;
}

std::vector<std::string> idle_obstacles(const RunRecord& record, bool named_by_impl,
                                        const std::function<bool(const std::string&)>& was_tested) {
  std::vector<std::string> idle;
  for (const ImplementationRecord& implementation : record.implementations) {
    if (!was_tested(implementation.name)) idle.push_back(implementation.name);
  }
  if (idle.empty()) return {};
  const std::string text = "No case was tested on " + join(idle, ", ") + ".";
  // A suite may list more than this machine can run. What --impl names must be tested.
  if (idle.size() == record.implementations.size() || named_by_impl) return {text};
  std::cout << printable(text) << '\n';
  return {};
}

}  // namespace attndiff
