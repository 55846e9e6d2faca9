#pragma once

#include <algorithm>

#include "harness/explain/hypotheses/sparse/sparse_sample.hpp"

namespace attndiff::explain {

inline int64_t padding_in(const SparseProblem& problem, const QueryKeys& query, Cache cache) {
  return (cache == Cache::window ? problem.window : problem.list_width) -
         std::ranges::count(query.keys, cache, &CacheRow::cache);
}

/// What may lie in a cache's slot 0: filler, or the first row of some page.
inline std::vector<CacheRow> first_slot_candidates(const Sample& s, Cache cache) {
  constexpr size_t kMostCandidates = 32;
  const SelectedKeys& call = *selected_keys(s);
  std::vector<CacheRow> rows = {{cache, kSparseFiller, 0}};
  if (std::ranges::none_of(call.queries, [&](const QueryKeys& query) {
        return padding_in(call.problem, query, cache) > 0;
      }))
    return rows;
  for (int64_t sequence = 0; sequence < std::ssize(call.problem.sequences); ++sequence) {
    for (int64_t row = 0;
         row < call.problem.sequences[sequence].kv && rows.size() < kMostCandidates;
         row += s.axes.page_size)
      rows.push_back({cache, sequence, row});
  }
  return rows;
}

inline Guesses padding_read_as_key(const Sample& s, size_t /*row*/) {
  Guesses guesses;
  if (selected_keys(s) == nullptr) return guesses;
  for (const CacheRow& in_window : first_slot_candidates(s, Cache::window)) {
    for (const CacheRow& selected : first_slot_candidates(s, Cache::selected)) {
      guesses.push_back(altered(
          "each -1 in a list of indices is read as a key, from the first slot of a page",
          [=](Model& m) {
            const SparseProblem& problem = selected_keys(m.sample)->problem;
            std::vector<QueryKeys> queries = selected_keys(m.sample)->queries;
            for (QueryKeys& query : queries) {
              for (const CacheRow& read : {selected, in_window})
                query.keys.insert(query.keys.end(), padding_in(problem, query, read.cache), read);
            }
            m.problem = mla_as_dense(problem, queries);
            m.source = mla_source(problem, std::move(queries));
          }));
    }
  }
  return guesses;
}

inline constexpr Hypothesis kPaddingReadAsKey{"padding-read-as-key", padding_read_as_key};

}  // namespace attndiff::explain
