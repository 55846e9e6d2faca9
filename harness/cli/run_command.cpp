#include <iostream>

#include "cases/text.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/session.hpp"
#include "harness/cli/sweep_ending.hpp"
#include "harness/process/interruption.hpp"
#include "harness/sweep/sweep.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

std::string lanes_text(const Lanes& lanes) {
  std::vector<std::string> gpus;
  for (const int64_t gpu : lanes.gpus()) gpus.push_back(std::to_string(gpu));
  return (lanes.size() > 1 ? ", in " + counted(std::ssize(lanes), "job") : "") +
         (gpus.empty() ? "" : " on gpu:" + join(gpus, ","));
}

}  // namespace

int run_command(const Arguments& arguments) {
  const Plan plan = make_spread_plan(arguments);
  Session session("run", arguments, plan);
  const GpuFacts& gpu = session.lineup().gpu();
  std::cout << printable(plan.name) << (plan.shard ? ", shard " + plan.shard->text() : "") << ": "
            << counted(std::ssize(plan.cases), "case") << " on "
            << counted(std::ssize(plan.implementations), "implementation")
            << (gpu.problem.empty() ? ", with " + printable(gpu.name) : "")
            << lanes_text(session.lanes()) << "\n\n"
            << std::flush;

  Summary summary(plan.settings.policy);
  BitEquality bits;
  try {
    sweep(plan.cases, session.lanes(), session.earlier_of_sweep(), session.store(), summary, bits,
          arguments.fail_fast ? failure_test(session.gate(), session.record()) : nullptr);
  } catch (const Interrupted&) {
    std::cout << summary.text(bits, true) << "INTERRUPTED after "
              << counted(summary.results(), "result") << "; --resume completes it. Results: "
              << printable(session.store().folder().string()) << '\n';
    throw;
  }
  if (summary.results() < std::ssize(plan.cases) * std::ssize(plan.implementations))
    session.note_early_stop();
  session.note_counts(summary.counts());
  const std::string outcome = print_sweep(summary, bits, session, plan.settings.program);
  return session.finish(
      summary.failures() > 0, [&](const std::string& name) { return summary.tested_by(name) > 0; },
      outcome);
}

}  // namespace attndiff
