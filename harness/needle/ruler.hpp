#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "harness/needle/prompt.hpp"

namespace attndiff {

/// How the server's token count grows with the filler: a line through the shortest prompt and the
/// longest one that is known to have been read whole.
struct Ruler {
  int64_t shortest_tokens = 0;  // with kLeastFiller
  int64_t longest_filler = kLeastFiller;
  int64_t longest_tokens = 0;

  void learn(int64_t filler, int64_t tokens) {
    if (filler <= longest_filler || tokens <= std::max(longest_tokens, shortest_tokens)) return;
    longest_filler = filler;
    longest_tokens = tokens;
  }

  double tokens_per_word() const {
    if (longest_filler == kLeastFiller) return 1;
    return static_cast<double>(longest_tokens - shortest_tokens) / (longest_filler - kLeastFiller);
  }

  int64_t filler_for(int64_t tokens) const {
    return kLeastFiller +
           std::max<int64_t>(0, std::llround((tokens - shortest_tokens) / tokens_per_word()));
  }
};

}  // namespace attndiff
