#pragma once

#include <fmt/format.h>

#include "harness/explain/hypotheses/stored_inputs.hpp"

namespace attndiff::explain {

inline Guesses stale_page_index(const Sample& s, size_t /*row*/) {
  if (!has_page_table(s)) return {};
  Guesses guesses;
  for (int64_t span = 2; span <= 256; span += span < 16 ? 1 : span) {
    guesses.push_back(altered(
        fmt::format("each step of {} pages reads its first page again and again", span),
        [span](Model& m) {
          read_pages(m, [span](const StoredInputs& stored, int64_t sequence, int64_t position) {
            return stored.page(sequence, position / stored.page_size() / span * span);
          });
        }));
    if (span * s.axes.page_size >= s.axes.kv_len) break;
  }
  return guesses;
}

inline constexpr Hypothesis kStalePageIndex{"stale-page-index", stale_page_index};

}  // namespace attndiff::explain
