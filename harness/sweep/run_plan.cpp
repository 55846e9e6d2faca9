#include "harness/sweep/run_plan.hpp"

#include <algorithm>
#include <iostream>

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "harness/process/interruption.hpp"
#include "harness/sweep/lineup_review.hpp"
#include "harness/sweep/planned_record.hpp"
#include "harness/sweep/sweep.hpp"
#include "harness/sweep/sweep_ending.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

std::string lanes_text(const Lanes& lanes) {
  std::vector<std::string> gpus;
  for (const int64_t gpu : lanes.gpus()) gpus.push_back(std::to_string(gpu));
  return (lanes.size() > 1 ? ", in " + counted(std::ssize(lanes), "job") : "") +
         (gpus.empty() ? "" : " on gpu:" + join(gpus, ","));
}

void print_heading(const Plan& plan, const Lanes& lanes) {
  const GpuFacts& gpu = lanes[0].gpu();
  std::cout << printable(plan.name) << (plan.shard ? ", shard " + plan.shard->text() : "") << ": "
            << counted(std::ssize(plan.cases), "case") << " on "
            << counted(std::ssize(plan.implementations), "implementation")
            << (gpu.problem.empty() ? ", with " + printable(gpu.name) : "") << lanes_text(lanes)
            << "\n\n"
            << std::flush;
}

/// A sweep of several kernels is no series of releases, unless each has a set-up of its own.
bool differ_in_set_up(const std::vector<ImplementationConfig>& configs) {
  const auto same_set_up = [](const ImplementationConfig& a, const ImplementationConfig& b) {
    return a.launcher == b.launcher && a.environment == b.environment && a.python == b.python;
  };
  return std::ranges::adjacent_find(configs, same_set_up) == configs.end();
}

void note_idle(const Plan& plan, const RunRecord& record, const Summary& summary, Ending& ending) {
  const auto was_tested = [&](const std::string& name) { return summary.tested_by(name) > 0; };
  if (plan.shard) {
    ending.shard_tested_nothing =
        record.cases > 0 &&
        std::ranges::none_of(record.implementations, was_tested, &ImplementationRecord::name);
  } else if (const auto idle = idle_obstacle(record, plan.named_by_impl, was_tested)) {
    ending.untested.push_back(*idle);
  }
}

}  // namespace

int run_plan(const Plan& plan, Spread spread, bool fail_fast, Session& session) {
  spread.jobs = std::clamp<int64_t>(std::ssize(plan.cases), 1, spread.jobs);
  const Lanes lanes(
      plan.implementations, plan.settings, spread,
      [&](std::string_view text) { session.log(text); }, plan.cases);
  check_lineup(plan, lanes[0]);
  if (plan.shard && plan.settings.policy.fails(Verdict::slow))
    print_warning("a cost cliff between cases of different shards is not seen");
  RunRecord record = planned_record("run", plan, lanes[0]);
  record.min_tested = plan.min_tested;
  record.fail_slower = plan.fail_slower;
  SweepState state(plan.cases, lanes, fail_fast ? failure_test(session.gate(), record) : nullptr);
  if (const std::optional<StoredRun>& baseline = session.gate().baseline;
      baseline && plan.fail_slower) {
    if (const std::optional<std::string> reason = why_times_differ(baseline->record, record))
      throw InputError("--fail-slower", *reason);
    state.speed.hold_to(baseline->results, *plan.fail_slower);
  }
  session.open_sweep(std::move(record), [&](Result&& result, const StoredResult& brief) {
    throw_if_interrupted();
    state.replay(result, brief);
  });
  state.end_replay(session.read_back());
  print_heading(plan, lanes);

  const Summary& summary = state.summary;
  try {
    sweep(plan.cases, lanes, session.store(), state);
  } catch (const Interrupted&) {
    std::cout << summary.text(state.bits, true) << "INTERRUPTED after "
              << counted(summary.results(), "result") << "; --resume completes it. Results: "
              << printable(session.store().folder().string()) << '\n';
    throw;
  }

  Ending ending = summarise_sweep(summary, state.bits, session, plan.settings.program);
  if (ending.counts) ending.counts->repeated = state.count_repeated();
  ending.stopped_early =
      summary.results() < std::ssize(plan.cases) * std::ssize(plan.implementations);
  ending.holds_releases =
      may_be_releases(plan.implementations) && differ_in_set_up(plan.implementations);
  ending.untested = load_obstacles(plan, lanes[0]);
  if (!ending.stopped_early) note_idle(plan, session.record(), summary, ending);
  return session.conclude(std::move(ending));
}

}  // namespace attndiff
