// Sparse attention's lists and fp8 records.
#include <algorithm>

#include "harness/explain/hypotheses/model.hpp"
#include "harness/operators/sparse/selected_keys.hpp"

namespace attndiff::explain {
namespace {

/// Null for a sample of another operator.
const SelectedKeys* selected_keys(const Sample& sample) {
  return dynamic_cast<const SelectedKeys*>(sample.gathered.get());
}

/// A byte that is finite in both encodings means twice as much in OCP as in FNUZ.
Guess records_misread(const std::string& caches, bool in_selected, bool in_window, Format stored) {
  const bool is_fnuz = stored == Format::e4m3_fnuz;
  return altered(
      (is_fnuz ? "FNUZ records are read as OCP in " : "OCP records are read as FNUZ in ") + caches,
      [=](Model& m) {
        m.source.read = [=, &call = *selected_keys(m.sample), read = m.source.read](
                            Role role, int64_t sequence, int64_t head, int64_t position,
                            double* out) {
          read(role, sequence, head, position, out);
          if (role == Role::q) return;
          const bool is_window = call.queries[sequence].keys[position].cache == Cache::window;
          const Format format = is_window ? call.problem.window_format : call.problem.cache_format;
          if (format != stored || !(is_window ? in_window : in_selected)) return;
          for (double& value : std::span(out, call.problem.latent_channels()))
            value *= is_fnuz ? 2 : 0.5;
        };
      });
}

Guesses wrong_record_encoding(const Sample& s, size_t /*row*/) {
  Guesses guesses;
  if (selected_keys(s) == nullptr) return guesses;
  for (const Format stored : {Format::e4m3_fnuz, Format::e4m3}) {
    guesses.push_back(records_misread("every cache that holds them", true, true, stored));
    guesses.push_back(
        records_misread("the cache that rows are selected from", true, false, stored));
    guesses.push_back(records_misread("the window's cache", false, true, stored));
  }
  return guesses;
}

int64_t padding_in(const SparseProblem& problem, const QueryKeys& query, Cache cache) {
  return (cache == Cache::window ? problem.window : problem.list_width) -
         std::ranges::count(query.keys, cache, &CacheRow::cache);
}

/// What may lie in a cache's slot 0: filler, or the first row of some page.
std::vector<CacheRow> first_slot_candidates(const Sample& s, Cache cache) {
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

Guesses padding_read_as_key(const Sample& s, size_t /*row*/) {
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

}  // namespace

Hypotheses sparse_hypotheses() {
  return {{"wrong-record-encoding", wrong_record_encoding},
          {"padding-read-as-key", padding_read_as_key}};
}

}  // namespace attndiff::explain
