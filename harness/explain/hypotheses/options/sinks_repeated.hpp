#pragma once

#include <cmath>

#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

/// With n sinks in place of one, a row shrinks by 1 + (n - 1) z.
inline Guesses sinks_repeated(const Sample& s, size_t row) {
  constexpr double kMostTimes = 4096;
  const RowStats& stats = s.truth.stats[row];
  if (s.problem.sinks.empty()) return {};
  double along_truth = 0;
  for (int64_t c = 0; c < s.truth.channels; ++c)
    along_truth += s.output(row)[c] * s.truth.output(row)[c];
  const double shrunk_by = stats.output_norm * stats.output_norm / along_truth;
  const double fitted = std::round(1 + (shrunk_by - 1) / stats.sink_share);
  Guesses guesses;
  for (const double times : {fitted, 2.0, static_cast<double>(s.method.splits)}) {
    if (std::isnan(times) || times < 2 || times > kMostTimes) continue;
    guesses.push_back(altered(
        "each sink is counted " + std::to_string(std::lround(times)) + " times", [times](Model& m) {
          for (float& sink : m.problem.sinks) sink += static_cast<float>(std::log(times));
        }));
  }
  return guesses;
}

inline constexpr Hypothesis kSinksRepeated{"sinks-repeated", sinks_repeated};

}  // namespace attndiff::explain
