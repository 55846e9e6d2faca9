#pragma once

#include <algorithm>

#include "harness/explain/hypotheses/key_ranges.hpp"
#include "harness/explain/weights/key_words.hpp"

namespace attndiff::explain {

/// Makes the fault strike a range of keys.
using RangeFault = std::function<void(Model&, KeyRange)>;

inline bool is_within(int64_t key, KeyRange range) {
  return key >= range.first && key < range.end;
}

/// One row cannot show the ends of a range where it gives the keys no weight, so each range is
/// also tried widened to multiples of `unit`. `after` ends the text.
inline void add_range_guesses(const Sample& s, size_t row, const RowKeys& truth,
                              const RangeFault& fault, int64_t unit, const std::string& after,
                              Guesses& guesses) {
  const int64_t length = s.problem.sequences[s.rows[row].sequence].kv;
  Model everywhere = model_of(s, {&row, 1});
  fault(everywhere, {0, length});
  std::vector<KeyRange> ranges = likely_ranges(s, row, truth, keys_seen(everywhere));
  if (ranges.empty()) return;
  const KeyRange best = ranges.front();
  const KeyRange widened{best.first / unit * unit,
                         std::min(length, (best.end + unit - 1) / unit * unit)};
  ranges.insert(2 * best.count() > widened.count() ? ranges.begin() : ranges.end(), widened);
  if (best.end + 2 >= s.problem.keys_of(s.rows[row]).end) ranges.push_back({best.first, length});
  for (const KeyRange range : ranges) {
    guesses.push_back(altered(keys_text(range) + (range.count() == 1 ? " is " : " are ") + after,
                              [fault, range](Model& m) { fault(m, range); }));
  }
}

}  // namespace attndiff::explain
