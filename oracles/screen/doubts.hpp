#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace attndiff {

/// Which rows, or tiles of them, fp64 takes after a screen, in rising order. `doubts` are what
/// screen_row() returned. A broken kernel may leave them all, so fp64 takes the `most_worst` worst,
/// and those that it would have judged with no screen.
template <typename IsInSample>
std::vector<int64_t> left_to_fp64(std::span<const float> doubts, int64_t most_worst,
                                  IsInSample is_in_sample) {
  std::vector<int64_t> doubted;
  for (int64_t i = 0; i < std::ssize(doubts); ++i) {
    if (doubts[i] > 0) doubted.push_back(i);
  }
  if (std::ssize(doubted) <= most_worst) return doubted;
  std::ranges::stable_sort(doubted, [&](int64_t a, int64_t b) { return doubts[a] > doubts[b]; });
  doubted.erase(std::remove_if(doubted.begin() + most_worst, doubted.end(),
                               [&](int64_t i) { return !is_in_sample(i); }),
                doubted.end());
  std::ranges::sort(doubted);
  return doubted;
}

}  // namespace attndiff
