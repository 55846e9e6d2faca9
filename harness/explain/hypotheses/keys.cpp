// A range of keys is lost, repeated, or read from elsewhere.
#include <algorithm>
#include <cmath>

#include "harness/explain/hypotheses/key_ranges.hpp"
#include "harness/explain/hypotheses/stored_inputs.hpp"

namespace attndiff::explain {
namespace {

/// Makes the fault strike a range of keys.
using RangeFault = std::function<void(Model&, KeyRange)>;

bool is_within(int64_t key, KeyRange range) {
  return key >= range.first && key < range.end;
}

/// One row cannot show the ends of a range where it gives the keys no weight, so each range is
/// also tried widened to multiples of `unit`. `after` ends the text.
void add_range_guesses(const Sample& s, size_t row, const RowKeys& truth, const RangeFault& fault,
                       int64_t unit, const std::string& after, Guesses& guesses) {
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

Guesses reweighted(const Sample& s, size_t row, double times, const std::string& text) {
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

Guesses keys_lost(const Sample& s, size_t row) {
  return reweighted(s, row, 0, "lost");
}

Guesses keys_counted_twice(const Sample& s, size_t row) {
  return reweighted(s, row, 2, "counted twice");
}

Guesses stale_tile(const Sample& s, size_t row, bool in_k, bool in_v, const std::string& tensors) {
  Guesses guesses;
  const RowKeys truth = keys_seen(model_of(s, {&row, 1}));
  for (int64_t tile = 16; tile <= 256 && tile < s.problem.keys_of(s.rows[row]).end; tile *= 2) {
    const RangeFault fault = [=](Model& m, KeyRange range) {
      m.source.read = [=, read = m.source.read](Role role, int64_t sequence, int64_t head,
                                                int64_t position, double* out) {
        const bool is_stale = role != Role::q && (role == Role::k ? in_k : in_v) &&
                              position >= tile && is_within(position, range);
        read(role, sequence, head, is_stale ? position - tile : position, out);
      };
    };
    add_range_guesses(s, row, truth, fault, tile,
                      "read from " + std::to_string(tile) + " keys earlier in " + tensors, guesses);
  }
  return guesses;
}

Guesses stale_k(const Sample& s, size_t row) {
  return stale_tile(s, row, true, false, "K");
}

Guesses stale_v(const Sample& s, size_t row) {
  return stale_tile(s, row, false, true, "V");
}

Guesses stale_k_and_v(const Sample& s, size_t row) {
  return stale_tile(s, row, true, true, "K and V");
}

Guesses page_misaddressed(const Sample& s, size_t row) {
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

}  // namespace

Hypotheses key_hypotheses() {
  return {{"keys-lost", keys_lost, "", true},
          {"keys-counted-twice", keys_counted_twice, "", true},
          {"stale-k-tile", stale_k, "", true},
          {"stale-v-tile", stale_v, "", true},
          {"stale-k-and-v-tile", stale_k_and_v, "", true},
          {"page-misaddressed", page_misaddressed, "", true}};
}

}  // namespace attndiff::explain
