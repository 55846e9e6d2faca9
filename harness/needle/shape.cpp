#include "harness/needle/shape.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cases/text.hpp"
#include "harness/needle/needle_extension.hpp"
#include "harness/needle/needle_text.hpp"
#include "harness/needle/odds.hpp"

namespace attndiff {
namespace {

constexpr double kBracketConfidence = 0.99;
constexpr int64_t kFlankTrials = 6;
/// How far from the change each pair of flanks lies, as a share of the length.
constexpr std::array kFlankDistances = {0.04, 0.02, 0.06};
constexpr double kChanceOfCliff = 0.005;
constexpr double kLeastDrop = 0.25;
constexpr double kMostlyFailing = 1.0 / 3;
constexpr int kMostNarrowings = 6;
/// A fade that shows between the flanks has run its course at this multiple of their length.
constexpr double kFarAbove = 1.25;
constexpr int64_t kLeastFarTrials = 12;

int64_t last_wrong_length(const std::vector<Result>& results) {
  int64_t last = 0;
  for (const Result& result : results) {
    if (result.verdict == Verdict::wrong) last = std::max(last, result.axes.kv_len);
  }
  return last;
}

/// Whether no trial passed at the last wrong length.
bool ends_hopeless(const std::vector<Result>& results) {
  const int64_t last = last_wrong_length(results);
  return std::ranges::any_of(results, [&](const Result& result) {
    return result.axes.kv_len == last && count_trials(probe_of(result), Whose::server).passed == 0;
  });
}

/// Whether many trials far above the edge still pass, as they do under a fault that comes and goes.
bool levels_off(const std::vector<Result>& results, int64_t edge) {
  TrialCount far;
  for (const Result& result : results) {
    if (result.axes.kv_len < kFarAbove * edge || result.axes.kv_len > last_wrong_length(results))
      continue;
    for (const NeedleTrial& trial : probe_of(result).trials) far.add(trial.answer);
  }
  return far.total() >= kLeastFarTrials && far.rate() > kMostlyFailing;
}

/// Lengths past the last wrong one are left out, since a band may end.
std::optional<Bracket> change_in(const std::vector<Result>& results, double confidence) {
  const int64_t last = last_wrong_length(results);
  std::vector<Observation> observations;
  for (const Result& result : results) {
    if (result.axes.kv_len > last) continue;
    for (const NeedleTrial& trial : probe_of(result).trials)
      observations.push_back({trial.answer.prompt_tokens, trial.answer.passed()});
  }
  return locate_change(std::move(observations), confidence);
}

/// Bisection stops at lengths that are neither good nor bad, but their trials still show which way
/// the change lies.
std::optional<Bracket> narrowed_change(TriedLengths& lengths, const NeedleOptions& options) {
  std::optional<Bracket> gap = change_in(lengths.results(), 0);
  for (int step = 0; gap && step < kMostNarrowings; ++step) {
    const int64_t width = gap->first_bad - gap->last_good;
    const int64_t middle = gap->last_good + width / 2;
    if (width <= std::max(options.resolution, middle / 64) || middle < options.first ||
        lengths.has(middle)) {
      break;
    }
    lengths.at(middle, std::max(kFlankTrials, options.least_trials));
    gap = change_in(lengths.results(), 0);
  }
  return gap;
}

/// Adds a set number of trials, from the first untried length on the way from `aim` to `edge`. Any
/// that the verdict took beyond those would lean to one side.
bool add_flank(TriedLengths& lengths, int64_t aim, int64_t edge, int64_t trials,
               TrialCount& count) {
  while (aim != edge && lengths.has(aim)) aim += aim < edge ? 1 : -1;
  if (aim == edge) return false;
  const Result result = lengths.at(aim, trials);
  if (std::ssize(probe_of(result).trials) < trials) return false;
  for (int64_t i = 0; i < trials; ++i) count.add(probe_of(result).trials[i].answer);
  return true;
}

/// From the last length up to which all do as well as the control, to the first from which none
/// passes.
Bracket span_of_fade(const std::vector<Result>& results) {
  const double sound_rate = count_trials(probe_of(results.front()), Whose::server).rate();
  const int64_t last = last_wrong_length(results);
  Bracket span{results.front().axes.kv_len, 0, std::nullopt};
  bool has_begun = false;
  for (const Result* result : needle_results(results)) {
    if (result->axes.kv_len > last || probe_of(*result).trials.empty()) continue;
    const bool is_wrong = result->verdict == Verdict::wrong;
    has_begun =
        has_begun || is_wrong || count_trials(probe_of(*result), Whose::server).rate() < sound_rate;
    if (!has_begun) span.last_good = result->axes.kv_len;
    if (!is_wrong) span.first_bad = 0;
    if (is_wrong && span.first_bad == 0) span.first_bad = result->axes.kv_len;
  }
  return span;
}

}  // namespace

NeedleFinding find_shape(TriedLengths& lengths, const NeedleOptions& options) {
  const auto finding = [&](Shape shape, std::string evidence) {
    return NeedleFinding{shape,
                         std::move(evidence),
                         shape == Shape::fade ? span_of_fade(lengths.results())
                                              : change_in(lengths.results(), kBracketConfidence),
                         {}};
  };
  const std::optional<Bracket> gap = narrowed_change(lengths, options);
  if (!gap) return finding(Shape::unknown, "the failures do not begin at any one length");
  const int64_t control = probe_of(lengths.results().front()).aim;
  const bool starts_bad = gap->last_good + lengths.miss_near(options.first) < options.first;

  TrialCount below;
  TrialCount above;
  bool fades = false;
  std::string evidence = starts_bad ? "it fails from the start of --range; begin lower"
                                    : "too few lengths lie on one side of the change to tell";
  const int64_t trials = std::max(kFlankTrials, options.least_trials);
  for (const double distance : kFlankDistances) {
    const int64_t step = std::max<int64_t>(std::llround(distance * gap->last_good), 2);
    const int64_t low = std::min(std::max(gap->last_good - step, control), gap->last_good);
    const int64_t high =
        std::clamp(last_wrong_length(lengths.results()), gap->first_bad, gap->first_bad + step);
    if (starts_bad || !add_flank(lengths, high, gap->first_bad, trials, above) ||
        !add_flank(lengths, low, gap->last_good, trials, below)) {
      break;
    }
    evidence = below.text() + " fresh trials passed just below " +
               counted(gap->first_bad, "token") + ", and " + above.text() + " just above";
    const bool keeps_falling = above.rate() > kMostlyFailing && ends_hopeless(lengths.results());
    const bool drops = chance_of_lead(below, above) <= kChanceOfCliff;
    if (drops &&
        (!keeps_falling || (below.failed == 0 && levels_off(lengths.results(), gap->first_bad))))
      return finding(Shape::cliff, evidence);
    const bool is_level = below.rate() - above.rate() < kLeastDrop;
    fades = keeps_falling || (is_level && below.failed > 0);
    if (fades && is_level) break;
  }

  if (lengths.closing_control().verdict > Verdict::slow) {
    return {Shape::unknown,
            "the server no longer passes the short control, so length may not be the cause",
            std::nullopt,
            {}};
  }
  if (!fades) return finding(Shape::unknown, evidence);
  return finding(
      Shape::fade,
      evidence + (options.reference ? "" : "; --reference-url tells if the model is weak"));
}

}  // namespace attndiff
