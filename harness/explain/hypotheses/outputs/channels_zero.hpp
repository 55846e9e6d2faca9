#pragma once

#include <algorithm>

#include "harness/explain/hypotheses/outputs/edited_rows.hpp"

namespace attndiff::explain {

inline Guesses channels_zero(const Sample& s, size_t row) {
  const std::span<const float> output = s.output(row);
  const auto is_kept = [](float value) { return value != 0; };
  const int64_t kept =
      std::find_if(output.rbegin(), output.rend(), is_kept).base() - output.begin();
  Guesses guesses;
  // A true value may be zero too.
  for (int64_t first = kept; kept > 0 && first < std::min(kept + 4, std::ssize(output)); ++first) {
    guesses.push_back(edited("the output's channels from " + std::to_string(first) + " on are zero",
                             [first](const Sample&, size_t, std::span<double> values, RowStats&) {
                               std::fill(values.begin() + std::min(first, std::ssize(values)),
                                         values.end(), 0);
                               return false;
                             }));
  }
  return guesses;
}

inline constexpr Hypothesis kChannelsZero{"channels-zero", channels_zero};

}  // namespace attndiff::explain
