#pragma once

#include "harness/explain/hypotheses/key_ranges.hpp"
#include "harness/explain/hypotheses/keys/range_fault.hpp"
#include "harness/explain/hypotheses/stored_inputs.hpp"

namespace attndiff::explain {

inline Guesses page_misaddressed(const Sample& s, size_t row) {
  if (!has_page_table(s)) return {};
  Guesses guesses;
  const RowKeys truth = keys_seen(model_of(s, {&row, 1}));
  for (const int64_t step : {1, -1}) {
    const RangeFault fault = [step](Model& m, KeyRange range) {
      read_pages(m, [=](const StoredInputs& stored, int64_t sequence, int64_t position) {
        const int64_t entry = position / stored.page_size();
        const int64_t entries = stored.table_width();
        return stored.page(sequence,
                           is_within(position, range) ? (entry + step + entries) % entries : entry);
      });
    };
    add_range_guesses(s, row, truth, fault, s.axes.page_size,
                      step > 0 ? "read through the page table's next entry"
                               : "read through the page table's previous entry",
                      guesses);
  }
  return guesses;
}

inline constexpr Hypothesis kPageMisaddressed{
    .name = "page-misaddressed", .propose = page_misaddressed, .varies_by_row = true};

}  // namespace attndiff::explain
