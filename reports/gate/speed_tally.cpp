#include "reports/gate/speed_tally.hpp"

#include <fmt/format.h>

#include "cases/text.hpp"

namespace attndiff {

void SpeedTally::conclude(const RunRecord& run, Comparison& comparison) const {
  const auto obstruct = [&](const std::string& text) {
    comparison.speed_obstacles.push_back("--fail-slower " + text);
  };
  if (const auto reason = why_times_differ(comparison.baseline->record, run))
    return obstruct("judged nothing: " + *reason);
  if (const int64_t untimed = count(Pace::untimed); untimed > 0)
    obstruct("lacks the time of a rerun, here or in the baseline, for " +
             counted(untimed, "result"));
  if (const int64_t doubtful = count(Pace::unconfirmed); doubtful > 0) {
    obstruct("could not confirm the slower time of " + counted(doubtful, "result") +
             "; run again against this baseline, on a machine that is quiet");
  }
  const int64_t brief = count(Pace::kept_within_noise);
  const int64_t judged = count(Pace::kept) + brief + count(Pace::too_slow);
  // Other shards, or the rest of the run, may have some.
  if (judged == 0 && comparison.speed_obstacles.empty() && !run.shard && !run.stopped_early)
    obstruct("judged nothing: no case has a right output both here and in the baseline");
  if (judged == 0) return;
  comparison.notes.push_back(fmt::format(
      "--fail-slower {} judged the time of {}{}", run.fail_slower.value_or(0),
      counted(judged, "result"),
      brief > 0 ? ", of which " + with_commas(brief) + " so short that noise set a wider limit"
                : ""));
}

}  // namespace attndiff
