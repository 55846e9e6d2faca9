#include "harness/search/mixed_region.hpp"

#include <algorithm>
#include <cmath>

namespace attndiff {
namespace {

/// The chance of taking a mixed place for a uniform one, if the rate is as estimated.
constexpr double kRiskOfLuck = 1e-4;
constexpr int64_t kMostSamples = 200;
/// A rate is estimated from at least this many tries, and this many of its rarer outcome.
constexpr int64_t kLeastTries = 40;
constexpr int64_t kLeastOfEach = 8;

struct Sample {
  int64_t size = 0;
  int64_t failures = 0;

  bool is_mixed() const { return failures > 0 && failures < size; }
};

/// Whether a sample that is all of one outcome is too long to be luck at the rate of `reference`.
bool is_convincing(Sample uniform, Sample reference) {
  const double rate =
      static_cast<double>(reference.failures + 1) / static_cast<double>(reference.size + 2);
  return std::pow(uniform.failures > 0 ? rate : 1 - rate, uniform.size) < kRiskOfLuck;
}

/// `draw` makes a sample one larger each time that it is called.
bool finds_both(const SurveyArea& area, Sample reference, const std::function<Sample()>& draw) {
  for (int64_t i = 0; i < kMostSamples && !area.is_spent(); ++i) {
    const Sample sample = draw();
    if (sample.is_mixed()) return true;
    if (is_convincing(sample, reference)) break;
  }
  return false;
}

Interval reach(const SurveyArea& area, Interval start,
               const std::function<bool(int64_t value, int64_t direction)>& is_mixed_at) {
  const auto end = [&](int64_t from, int64_t direction) {
    return from + direction * furthest_holding(area.room(from, direction), [&](int64_t distance) {
                    return is_mixed_at(from + direction * distance, direction);
                  });
  };
  return {end(start.first, -1), end(start.last, 1)};
}

Sample sample_of(const Probe& probe) {
  return {probe.tries, probe.failures};
}

}  // namespace

Region map_flaky(const SurveyArea& area, int64_t flaky) {
  constexpr int64_t kLongestStride = 64;
  Prober& prober = area.prober;
  Sample reference = sample_of(prober.probe(flaky));
  for (int64_t i = 0; i < kMostSamples && !area.is_spent(); ++i) {
    const int64_t rarer = std::min(reference.failures, reference.size - reference.failures);
    if (reference.size >= kLeastTries && rarer >= kLeastOfEach) break;
    reference = sample_of(prober.retry(flaky));
  }
  const auto is_flaky_at = [&](int64_t value, int64_t direction) {
    // A value that cannot be tested goes with the nearest one that can, on the way back.
    for (int64_t i = 0; i < kLongestStride && prober.at(value) == Seen::untested; ++i)
      value -= direction;
    if (const Probe& probe = prober.probe(value); probe.is_flaky() || !probe.tells())
      return probe.is_flaky();
    return finds_both(area, reference, [&] { return sample_of(prober.retry(value)); });
  };
  return {RegionKind::flaky, reach(area, {flaky, flaky}, is_flaky_at)};
}

Region map_scattered(const SurveyArea& area, Interval scanned) {
  Prober& prober = area.prober;
  std::vector<Probe> known = prober.telling(scanned);
  const int64_t tested = std::ssize(known);
  std::erase_if(known, [](const Probe& probe) { return !probe.failed(); });
  const Sample reference{tested, std::ssize(known)};
  const auto is_mixed_at = [&](int64_t value, int64_t direction) {
    // The end of the range leaves no room for a sample, so it is taken on the way back.
    if (area.room(value, direction) < kMostSamples) direction = -direction;
    Sample sample;
    return finds_both(area, reference, [&] {
      const Seen seen = area.bounds.contains(value) ? prober.at(value) : Seen::untested;
      value += direction;
      sample.size += seen != Seen::untested ? 1 : 0;
      sample.failures += seen == Seen::fails ? 1 : 0;
      return sample;
    });
  };
  return {RegionKind::scattered,
          reach(area, {known.front().value, known.back().value}, is_mixed_at)};
}

}  // namespace attndiff
