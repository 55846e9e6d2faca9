#include "harness/explain/recurrence.hpp"

#include <algorithm>
#include <cmath>

namespace attndiff::explain {
namespace {

constexpr int64_t kRunsIfSteady = 4;
constexpr int64_t kMostRuns = 20;
constexpr int64_t kMostAttempts = 60;
constexpr double kChanceOfFalsePass = 0.001;
constexpr size_t kMostEarlierCases = 8;

bool bits_vary(const Result& first, const Result& result) {
  if (!first.measured || !result.measured) return false;
  return result.measured->reruns_equal == false ||
         result.measured->output_hash != first.measured->output_hash;
}

}  // namespace

int64_t Recurrence::attempts() const {
  if (!is_flaky) return 1;
  // One more run that passed, so that a clean sweep of a few runs is not taken for certainty.
  const double rate = static_cast<double>(failures) / static_cast<double>(runs + 1);
  return std::min(kMostAttempts, static_cast<int64_t>(
                                     std::ceil(std::log(kChanceOfFalsePass) / std::log1p(-rate))));
}

Recurrence rerun_failure(Prober& prober, const Case& c, Verdict verdict,
                         std::span<const Case> earlier) {
  const auto is_failure = [&](const Result& result) {
    return always_fails(result.verdict) || result.verdict == verdict;
  };
  Recurrence seen;
  const auto wanted_runs = [&]() -> int64_t {
    if (seen.failures == 0) return is_tested(seen.result.verdict) ? kMostRuns : 1;
    if (seen.is_flaky) return kMostRuns;
    return seen.result.verdict == Verdict::hang ? 1 : kRunsIfSteady;  // each costs a timeout
  };
  while (seen.runs == 0 || (seen.runs < wanted_runs() && prober.has_time())) {
    const Result result = prober.run(c);
    ++seen.runs;
    if (seen.failures == 0) seen.result = result;
    seen.failures += is_failure(result) ? 1 : 0;
    seen.is_flaky = seen.failures > 0 &&
                    (seen.is_flaky || seen.failures < seen.runs || bits_vary(seen.result, result));
  }
  if (seen.failures > 0 || !is_tested(seen.result.verdict)) return seen;

  for (size_t back = 1; back <= std::min(earlier.size(), kMostEarlierCases); ++back) {
    if (!prober.has_time()) break;
    const Case& before = earlier[earlier.size() - back];
    const auto run_after = [&] {
      prober.restart();
      prober.run(before);
      return prober.run(c);
    };
    // Twice, so that a rare race is not taken for it.
    if (Result result = run_after(); is_failure(result) && is_failure(run_after())) {
      seen.result = std::move(result);
      seen.after = before;
      break;
    }
  }
  return seen;
}

}  // namespace attndiff::explain
