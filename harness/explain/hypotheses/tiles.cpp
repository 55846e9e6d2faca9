// Faults at the edges of tiles and splits.
#include <cmath>
#include <map>

#include "cases/inputs/tensor_mask.hpp"
#include "harness/explain/hypotheses/key_ranges.hpp"
#include "harness/explain/hypotheses/tiling.hpp"

namespace attndiff::explain {
namespace {

Guesses for_each_tiling(bool applies, const std::string& text, void (*alter)(Model&, Tiling)) {
  Guesses guesses;
  if (!applies) return guesses;
  for (const Tiling tiling : common_tilings())
    guesses.push_back(altered(text + tiling.text(), [=](Model& m) { alter(m, tiling); }));
  return guesses;
}

bool sees_key(const Problem& problem, const RowId& row, int64_t key) {
  const KeyRange keys = problem.keys_of(row);
  return key >= keys.first && key < keys.end &&
         !(problem.has_tensor_mask() &&
           MaskRow(problem.inputs, row.sequence, row.head, row.query).hides(key));
}

bool sees_any_key(const Problem& problem, const RowId& row, KeyRange keys) {
  const KeyRange seen = problem.keys_of(row);
  for (int64_t key = std::max(keys.first, seen.first); key < std::min(keys.end, seen.end); ++key) {
    if (sees_key(problem, row, key)) return true;
  }
  return false;
}

Guesses unmasked_tail(const Sample& s, size_t row) {
  Guesses guesses;
  for (const Tiling tiling : common_tilings()) {
    if (tiling.queries != Tiling::kAllQueries || !is_finite_row(s, row)) continue;
    guesses.push_back(altered(
        "the padding of the last tile scores 0, not -inf" + tiling.text(), [tiling](Model& m) {
          m.add_empty_key([tiling, &truth = m.sample.problem](const RowId& id) {
            const int64_t length = truth.sequences[id.sequence].kv;
            return truth.keys_of(id).end < length ? kHiddenScore
                                                  : std::log(tiling.rounded_up(length) - length);
          });
        }));
  }
  return guesses;
}

Guesses cap_after_mask(const Sample& s, size_t /*row*/) {
  return for_each_tiling(
      s.problem.softcap > 0, "the softcap comes after the mask, so hidden keys score -cap",
      [](Model& m, Tiling tiling) {
        const Problem& truth = m.sample.problem;
        if (truth.softcap == 0) return;
        m.open_mask();
        m.rescore([tiling, &truth](const RowId& row, int64_t key, double score) {
          if (sees_key(truth, row, key)) return score;
          const KeyRange visited = tiling.visited(truth, row);
          return key >= visited.first && key < visited.end ? -truth.softcap : kHiddenScore;
        });
        m.add_empty_key([tiling, &truth](const RowId& row) {
          const KeyRange padding{truth.sequences[row.sequence].kv, tiling.visited(truth, row).end};
          return std::log(padding.count()) - truth.softcap;
        });
        m.drop_telescope_budget();
      });
}

Guesses finite_mask_constant(const Sample& s, size_t row) {
  return for_each_tiling(
      s.truth.stats[row].visible_keys == 0,
      "hidden keys get a finite score, so a row that sees no key is the mean of V",
      [](Model& m, Tiling tiling) {
        const Problem& truth = m.sample.problem;
        std::map<RowId, KeyRange> averaged;
        for (const RowId& id : m.rows) {
          if (truth.sinks.empty() && !sees_any_key(truth, id, truth.keys_of(id)))
            averaged[id] = tiling.visited(truth, id);
        }
        m.open_mask();
        m.rescore([averaged, &truth](const RowId& id, int64_t key, double score) {
          const auto found = averaged.find(id);
          if (found == averaged.end()) return sees_key(truth, id, key) ? score : kHiddenScore;
          return key >= found->second.first && key < found->second.end ? 0 : kHiddenScore;
        });
        m.drop_telescope_budget();
      });
}

Guesses causal_loop_bound(const Sample& s, size_t /*row*/) {
  return for_each_tiling(
      s.problem.longest().q > 1,
      "the last tile of keys is that of the first query in a tile, not of the last",
      [](Model& m, Tiling tiling) {
        m.rescore([tiling, &truth = m.sample.problem](const RowId& row, int64_t key, double score) {
          const KeyRange of_first =
              truth.keys_of({row.sequence, row.head, tiling.first_query(row)});
          return of_first.count() > 0 && key < tiling.rounded_up(of_first.end) ? score
                                                                               : kHiddenScore;
        });
      });
}

/// Makes a row NaN if `is_fatal` holds for the keys of any of its splits.
void spoil_by_split(Model& m, Tiling tiling, std::function<bool(const RowId&, KeyRange)> is_fatal) {
  m.spoil([tiling, &s = m.sample, is_fatal = std::move(is_fatal)](const RowId& row) {
    const KeyRange visited = tiling.visited(s.problem, row);
    for (int64_t split = 0; split < s.splits; ++split) {
      if (is_fatal(row, tiling.share(visited, split, s.splits))) return true;
    }
    return false;
  });
}

Guesses masked_leading_tile(const Sample& s, size_t row) {
  return for_each_tiling(
      !is_finite_row(s, row),
      "a row whose first tile is wholly hidden is rescaled by exp(-inf - -inf)",
      [](Model& m, Tiling tiling) {
        spoil_by_split(m, tiling,
                       [tiling, &truth = m.sample.problem](const RowId& id, KeyRange keys) {
                         return keys.count() > 0 &&
                                !sees_any_key(truth, id, {keys.first, keys.first + tiling.keys});
                       });
      });
}

Guesses empty_split_merged(const Sample& s, size_t row) {
  return for_each_tiling(
      !is_finite_row(s, row) && s.splits > 1,
      "a split that has no keys is merged, with whatever its scratch space holds",
      [](Model& m, Tiling tiling) {
        spoil_by_split(m, tiling, [](const RowId&, KeyRange keys) { return keys.count() == 0; });
      });
}

Guesses last_split_lost(const Sample& s, size_t /*row*/) {
  return for_each_tiling(
      s.splits > 1, "the merge leaves out the last split", [](Model& m, Tiling tiling) {
        m.rescore([tiling, &sample = m.sample](const RowId& row, int64_t key, double score) {
          const KeyRange last =
              tiling.share(tiling.visited(sample.problem, row), sample.splits - 1, sample.splits);
          return sample.splits == 1 || key < last.first ? score : kHiddenScore;
        });
      });
}

/// For each split, where it starts and how far its largest logit is below the row's.
std::map<int64_t, double> split_shortfalls(const Sample& s, const RowId& row, Tiling tiling) {
  const RowKeys keys = keys_seen(Model(s, {row}));
  std::map<int64_t, double> shortfalls;
  double top = s.problem.sink_of(row.head);
  for (const double score : keys.scores) top = std::max(top, score);
  for (int64_t split = 0; split < s.splits; ++split) {
    const KeyRange share = tiling.share(tiling.visited(s.problem, row), split, s.splits);
    double largest = kHiddenScore;
    for (int64_t j = std::max<int64_t>(0, share.first - keys.first);
         j < std::min(std::ssize(keys.scores), share.end - keys.first); ++j)
      largest = std::max(largest, keys.scores[j]);
    if (largest != kHiddenScore) shortfalls[share.first] = top - largest;
  }
  return shortfalls;
}

Guesses merge_without_rescale(const Sample& s, size_t row) {
  return for_each_tiling(
      s.splits > 1 && is_finite_row(s, row), "the splits are added with no regard to their maxima",
      [](Model& m, Tiling tiling) {
        if (m.sample.splits == 1) return;
        std::map<RowId, std::map<int64_t, double>> shortfalls;
        for (const RowId& id : m.rows) shortfalls[id] = split_shortfalls(m.sample, id, tiling);
        m.rescore([shortfalls](const RowId& id, int64_t key, double score) {
          return score == kHiddenScore
                     ? score
                     : score + std::prev(shortfalls.at(id).upper_bound(key))->second;
        });
        m.drop_telescope_budget();
      });
}

}  // namespace

Hypotheses tile_hypotheses() {
  return {{"unmasked-tail", unmasked_tail},
          {"cap-after-mask", cap_after_mask},
          {"finite-mask-constant", finite_mask_constant},
          {"causal-loop-bound", causal_loop_bound, "keys-lost"},
          {"masked-leading-tile", masked_leading_tile},
          {"empty-split-merged", empty_split_merged, "workspace-read-unwritten"},
          {"last-split-lost", last_split_lost, "keys-lost"},
          {"merge-without-rescale", merge_without_rescale}};
}

}  // namespace attndiff::explain
