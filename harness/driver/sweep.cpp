#include "harness/driver/sweep.hpp"

#include "harness/checks/promise_checks.hpp"
#include "harness/driver/interruption.hpp"
#include "harness/driver/judge.hpp"
#include "harness/driver/repro_command.hpp"
#include "reports/progress_bar.hpp"

namespace attndiff {

void sweep(const std::vector<Case>& cases, Lineup& lineup, const Settings& settings,
           const ResultIndex& earlier, RunStore& store, Summary& summary, BitEquality& bits) {
  std::map<std::string, Promises> promises;
  for (const Implementation& member : lineup.members())
    promises[member.config().name] = member.config().promises;
  Judge judge(settings);
  ProgressBar progress(std::ssize(cases) * std::ssize(lineup.members()));
  for (const Case& c : cases) {
    for (Implementation& member : lineup.members()) {
      throw_if_interrupted();
      if (const Result* stored = earlier.find(member.config().name, c)) {
        judge.remember(*stored, member);
        bits.add(*stored);
        summary.add(*stored);
        continue;
      }
      progress.update(summary.results(), summary.failures(),
                      member.config().name + " " + case_text(c));
      Result result = judge.judge(c, member);
      if (const std::optional<BitEquality::Output> other =
              check_promises(bits.add(result), promises, result)) {
        result.repro =
            other->implementation == result.implementation
                ? repro_command(settings, {other->axes, c}, {&member})
                : repro_command(settings, {c}, {&lineup.named(other->implementation), &member});
      }
      judge.check_options(result, member);
      store.append(result);
      summary.add(result);
    }
  }
}

}  // namespace attndiff
