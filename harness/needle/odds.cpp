#include "harness/needle/odds.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace attndiff {
namespace {

/// A sound model is a little better at some lengths than at others, so its rate at this one is
/// never known more exactly than this many trials would tell.
constexpr double kMostSoundTrials = 40;

/// A beta distribution over the rate of success.
struct Belief {
  double passes;
  double failures;
};

/// Its mean is a fifth. Most of it is near 0, and enough near a half for a fault that comes and
/// goes.
constexpr Belief kBroken{0.5, 2};
constexpr Belief kJeffreys{0.5, 0.5};

double log_beta(double a, double b) {
  return std::lgamma(a) + std::lgamma(b) - std::lgamma(a + b);
}

double log_likelihood(TrialCount trials, Belief belief) {
  return log_beta(belief.passes + trials.passed, belief.failures + trials.failed) -
         log_beta(belief.passes, belief.failures);
}

double log_choose(int64_t n, int64_t k) {
  return -std::log(n + 1.0) - log_beta(n - k + 1.0, k + 1.0);
}

}  // namespace

double odds_of_failure(TrialCount trials, TrialCount sound) {
  const double weight = std::min(1.0, kMostSoundTrials / std::max<int64_t>(sound.total(), 1));
  const Belief healthy{1 + weight * sound.passed, 1 + weight * sound.failed};
  return std::exp(log_likelihood(trials, kBroken) - log_likelihood(trials, healthy));
}

double chance_of_lead(TrialCount better, TrialCount worse) {
  const int64_t passes = better.passed + worse.passed;
  double chance = 0;
  for (int64_t lead = better.passed; lead <= std::min(passes, better.total()); ++lead) {
    chance += std::exp(log_choose(better.total(), lead) + log_choose(worse.total(), passes - lead) -
                       log_choose(better.total() + worse.total(), passes));
  }
  return chance;
}

std::optional<Bracket> locate_change(std::vector<Observation> observations, double confidence) {
  std::ranges::sort(observations, {}, &Observation::length);
  const int64_t passes = std::ranges::count(observations, true, &Observation::passed);
  std::vector<Bracket> gaps;
  std::vector<double> weights;
  TrialCount before;
  for (size_t i = 0; i + 1 < observations.size(); ++i) {
    ++(observations[i].passed ? before.passed : before.failed);
    const TrialCount after{passes - before.passed,
                           std::ssize(observations) - passes - before.failed};
    if (observations[i].length == observations[i + 1].length || after.rate() >= before.rate())
      continue;
    gaps.push_back({observations[i].length, observations[i + 1].length, std::nullopt});
    weights.push_back(log_likelihood(before, kJeffreys) + log_likelihood(after, kJeffreys));
  }
  if (gaps.empty()) return std::nullopt;

  size_t first = std::ranges::max_element(weights) - weights.begin();
  size_t last = first;
  const double peak = weights[first];
  for (double& weight : weights) weight = std::exp(weight - peak);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  double held = 1;
  double below = std::accumulate(weights.begin(), weights.begin() + first, 0.0);
  while (held < confidence * total && last - first + 1 < gaps.size()) {
    const bool grows_down = first > 0 && (last + 1 == gaps.size() || 2 * below > total - held);
    const double added = weights[grows_down ? --first : ++last];
    held += added;
    if (grows_down) below -= added;
  }
  return Bracket{gaps[first].last_good, gaps[last].first_bad, held / total};
}

}  // namespace attndiff
