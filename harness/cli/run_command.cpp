#include <iostream>

#include "cases/text.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/session.hpp"
#include "harness/driver/interruption.hpp"
#include "harness/driver/sweep.hpp"
#include "reports/separating_axes.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {

int run_command(const Arguments& arguments) {
  const Plan plan = make_plan(arguments);
  Session session("run", arguments, plan);
  const GpuFacts& gpu = session.lineup().gpu();
  std::cout << printable(plan.name) << ": " << counted(std::ssize(plan.cases), "case") << " on "
            << counted(std::ssize(plan.implementations), "implementation")
            << (gpu.problem.empty() ? ", with " + printable(gpu.name) : "") << "\n\n"
            << std::flush;

  Summary summary(plan.settings.policy);
  BitEquality bits;
  try {
    sweep(plan.cases, session.lineup(), plan.settings, session.earlier(), session.store(), summary,
          bits);
  } catch (const Interrupted&) {
    std::cout << summary.text(bits, true) << "INTERRUPTED after "
              << counted(summary.results(), "result") << "; --resume completes it. Results: "
              << printable(session.store().folder().string()) << '\n';
    throw;
  }
  std::cout << summary.text(bits, !session.is_gated());
  if (summary.failures() > 0 && summary.results() > 1 && !session.is_gated()) {
    const StoredRun stored = load_run(session.store().folder());
    std::cout << separating_axes_text(separating_axes(stored.results, plan.settings.policy));
  }
  if (summary.faults() > 0) {
    std::cout << "For a failure's cause and a reproducer: "
              << printable(shell_word(plan.settings.program) + " explain " +
                           shell_word(session.store().folder().string()))
              << '\n';
  }
  std::string outcome =
      with_commas(summary.failures()) + " of " + counted(summary.results(), "result") + " failed";
  if (summary.tested() < summary.results())
    outcome += ", " + with_commas(summary.results() - summary.tested()) + " not tested";
  return session.finish(
      summary.failures() > 0, [&](const std::string& name) { return summary.tested_by(name) > 0; },
      outcome);
}

}  // namespace attndiff
