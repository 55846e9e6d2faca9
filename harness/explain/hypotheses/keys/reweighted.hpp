#pragma once

#include <cmath>

#include "harness/explain/hypotheses/key_ranges.hpp"
#include "harness/explain/hypotheses/keys/range_fault.hpp"

namespace attndiff::explain {

inline Guesses reweighted(const Sample& s, size_t row, double times, const std::string& text) {
  constexpr int64_t kSmallestTile = 16;
  Guesses guesses;
  const RangeFault fault = [shift = std::log(times)](Model& m, KeyRange range) {
    m.rescore([=](const RowId&, int64_t key, double score) {
      return is_within(key, range) ? score + shift : score;
    });
  };
  add_range_guesses(s, row, keys_seen(model_of(s, {&row, 1})), fault, kSmallestTile, text, guesses);
  return guesses;
}

}  // namespace attndiff::explain
