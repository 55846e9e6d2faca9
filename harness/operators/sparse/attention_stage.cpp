#include <cstring>

#include "cases/sparse/mla_inputs.hpp"
#include "harness/operators/sparse/query_scan.hpp"
#include "harness/operators/sparse/sampled_query.hpp"
#include "harness/operators/sparse/stages.hpp"
#include "harness/worker/exercise.hpp"
#include "oracles/sparse/mla_screen.hpp"

namespace attndiff {
namespace {

constexpr int32_t kChannels = SparseProblem::kValueChannels;

/// One of the two caches, and what each query reads of it.
struct CacheReads {
  Cache cache;
  std::vector<KeyRange> stored;  // for each sequence
  int64_t width;
  std::function<int64_t(int64_t token, int64_t entry)> row_at;  // or -1
};

/// Only the rows that some query reads are generated. Every other slot holds filler, which changes
/// an output as much as any other wrong key would.
void fill_cache(const StageContents& held, const CacheReads& reads, const PagePool& pool,
                uint8_t* bytes) {
  const SparseProblem& problem = held.problem;
  const int64_t size = pool.page_size();
  const int64_t page_bytes = MlaRecord::page_bytes(problem.record, size);
  std::vector<uint8_t> filler(page_bytes, held.has_nan_filler() ? kNanByte : 0);
  for (int64_t slot = 0; !held.has_nan_filler() && slot < size; ++slot)
    MlaRecord(problem, {reads.cache, held.filler(), slot}).store(filler.data(), size, slot);
  for_each_index(pool.used_pages(), [&](int64_t page) {
    std::memcpy(bytes + page * page_bytes, filler.data(), page_bytes);
  });

  std::vector<CacheRow> rows;
  std::vector<bool> listed;
  for (int64_t token = 0; token < problem.tokens(); ++token) {
    const SparseQuery& query = problem.queries[token];
    if (query.index == 0) listed.assign(reads.stored[query.sequence].end, false);
    for (int64_t entry = 0; entry < reads.width; ++entry) {
      const int64_t row = reads.row_at(token, entry);
      if (row < 0 || listed[row]) continue;
      listed[row] = true;
      rows.push_back({reads.cache, query.sequence, row});
    }
  }
  for_each_index(std::ssize(rows), [&](int64_t i) {
    const auto [cache, sequence, row] = rows[i];
    const int64_t source =
        cache == Cache::window ? held.key_source(sequence, row) : held.row_source(sequence, row);
    const int64_t page = pool.page_of(sequence, row) - pool.first_page();
    MlaRecord(problem, {cache, source, row}).store(bytes + page * page_bytes, size, row % size);
  });
}

CacheReads reads_of(Cache cache, const SparseProblem& problem, const std::vector<int32_t>& lists) {
  std::vector<KeyRange> stored;
  for (const SequenceLengths& lengths : problem.sequences) {
    // As in an engine, pages that have left every window are freed.
    const int64_t oldest = std::max<int64_t>(lengths.kv - lengths.q + 1 - problem.window, 0);
    stored.push_back(cache == Cache::window ? KeyRange{oldest, lengths.kv}
                                            : KeyRange{0, problem.rows_within(lengths.kv)});
  }
  if (cache == Cache::selected) {
    return {cache, std::move(stored), problem.list_width, [&](int64_t token, int64_t entry) {
              return lists[token * problem.list_width + entry];
            }};
  }
  return {cache, std::move(stored), problem.window, [&](int64_t token, int64_t entry) {
            const KeyRange keys = problem.window_of(problem.queries[token]);
            return entry < keys.count() ? keys.first + entry : -1;
          }};
}

void fill_slots(const SparseProblem& problem, const CacheReads& reads, const PagePool& pool,
                int32_t* slots) {
  for_each_index(problem.tokens(), [&](int64_t token) {
    for (int64_t entry = 0; entry < reads.width; ++entry) {
      const int64_t row = reads.row_at(token, entry);
      slots[token * reads.width + entry] =
          row < 0 ? -1 : pool.slot_of(problem.queries[token].sequence, row);
    }
  });
}

void fill_queries(const StageContents& held, uint8_t* bytes) {
  const SparseProblem& problem = held.problem;
  with_element_type(problem.dtype, [&]<typename T>(T) {
    for_each_index(problem.tokens(), [&](int64_t token) {
      std::vector<float> values(problem.key_channels());
      T* elements = reinterpret_cast<T*>(bytes) + token * problem.heads * problem.key_channels();
      for (int64_t head = 0; head < problem.heads; ++head) {
        mla_query(problem, held.query(token), head, values.data());
        elements = std::ranges::transform(values, elements, from_float<T>).out;
      }
    });
  });
}

template <typename T>
struct AttentionOutput {
  const SparseProblem& problem;
  const std::vector<int32_t>& lists;
  const T* out;
  const float* lse;  // may be null

  std::span<const T> head_of(int64_t token, int64_t head) const {
    return {out + (token * problem.heads + head) * kChannels, kChannels};
  }

  QueryScan scan(int64_t token, bool with_screen) const {
    const SparseQuery& query = problem.queries[token];
    std::optional<MlaScreen> screen;
    if (with_screen) screen.emplace(problem, query, row_of(lists, token, problem.list_width));
    QueryScan found;
    for (int64_t head = 0; head < problem.heads; ++head) {
      found.add(query.row(head), head_of(token, head));
      if (lse != nullptr) {
        // Minus infinity is right for a row with no keys.
        const float value =
            std::max(lse[token * problem.heads + head], std::numeric_limits<float>::lowest());
        found.add(query.row(head), std::span(&value, 1));
      }
      if (!screen) continue;
      std::array<float, kChannels> values{};
      std::ranges::transform(head_of(token, head), values.begin(),
                             [](T value) { return to_float(value); });
      found.suspect(screen->relative_error(head, values));
      if (lse != nullptr) found.suspect(screen->lse_error(head, lse[token * problem.heads + head]));
    }
    return found;
  }

  SampledQuery sample(int64_t token) const {
    const std::span<const int32_t> list = row_of(lists, token, problem.list_width);
    SampledQuery sampled{SampledQuery::Stage::attention, token, {}, {list.begin(), list.end()}};
    for (int64_t head = 0; head < problem.heads; ++head) {
      for (const T value : head_of(token, head)) sampled.values.push_back(to_float(value));
      if (lse != nullptr) sampled.values.push_back(lse[token * problem.heads + head]);
    }
    return sampled;
  }
};

class SelectedAttentionRig final : public StageRig {
 public:
  SelectedAttentionRig(const SparseJob& job, const std::vector<int32_t>& lists)
      : StageRig(job, Operator::sparse_attention), own_lists_(lists) {
    const SparseProblem& own = job.own;
    add_input("q", own.dtype, {own.tokens(), own.heads, own.key_channels()}, Side::queries,
              fill_queries);
    if (own.list_width > 0) add_cache(Cache::selected, "cache", "indices");
    if (own.window > 0) add_cache(Cache::window, "window_cache", "window_indices");
    call().add_real("scale", own.scale);
    if (!own.sinks.empty()) {
      add_input("sinks", Format::fp32, {own.heads}, Side::neither,
                [](const StageContents& held, uint8_t* bytes) {
                  std::ranges::copy(held.problem.sinks, reinterpret_cast<float*>(bytes));
                });
    }
    out_ = call().add_output("out", own.dtype, {own.tokens(), own.heads, kChannels});
    if (job.axes.lse) lse_ = call().add_output("lse", Format::fp32, {own.tokens(), own.heads});
  }

  RowHashes hashes() override { return read({}, nullptr); }

  RowHashes report(const RunRequest& request, const Method& /*method*/, RunReply& reply) override {
    return read(request, &reply);
  }

 private:
  const std::vector<int32_t>& held_lists() {
    if (!holds_other()) return own_lists_;
    if (!other_lists_) other_lists_ = given_lists(held());
    return *other_lists_;
  }

  PagePool pool_of(const StageContents& held, const CacheReads& reads) const {
    return {reads.stored, job().axes,
            hash_of(held.problem.seed, held.contents.other_page_order ? 2 : 1, reads.cache)};
  }

  void add_cache(Cache cache, const char* cache_name, const char* list_name) {
    const SparseProblem& own = job().own;
    const CacheReads own_reads = reads_of(cache, own, own_lists_);
    add_pages(cache_name, pool_of({own, {}}, own_reads), MlaRecord::record_bytes(own.record),
              MlaRecord::page_bytes(own.record, job().axes.page_size),
              [this, cache](const StageContents& held, uint8_t* bytes) {
                const CacheReads reads = reads_of(cache, held.problem, held_lists());
                fill_cache(held, reads, pool_of(held, reads), bytes);
              });
    add_input(list_name, Format::int32, {own.tokens(), own_reads.width}, Side::keys,
              [this, cache](const StageContents& held, uint8_t* bytes) {
                const CacheReads reads = reads_of(cache, held.problem, held_lists());
                fill_slots(held.problem, reads, pool_of(held, reads),
                           reinterpret_cast<int32_t*>(bytes));
              });
  }

  /// Without a reply it only hashes.
  RowHashes read(const RunRequest& request, RunReply* reply) {
    const SparseProblem& problem = held();
    std::vector<QueryScan> scans(problem.tokens());
    with_element_type(problem.dtype, [&]<typename T>(T) {
      const AttentionOutput<T> rows{problem, held_lists(), output<T>(out_),
                                    lse_ ? output<float>(*lse_, 1) : nullptr};
      for_each_index(problem.tokens(), [&](int64_t token) {
        scans[token] = rows.scan(token, reply != nullptr && is_telescope(problem.generator));
      });
      if (reply == nullptr) return;
      for (const int64_t token : report_scans(problem, scans, request, *reply))
        rows.sample(token).append_to(reply->values);
    });
    return row_hashes(hashes_of(scans), reply);
  }

  const std::vector<int32_t>& own_lists_;
  std::optional<std::vector<int32_t>> other_lists_;
  size_t out_ = 0;
  std::optional<size_t> lse_;
};

}  // namespace

PluginNotes run_selected_attention(const SparseJob& job, std::string_view stage,
                                   const std::vector<int32_t>& lists) {
  SelectedAttentionRig rig(job, lists);
  return exercise(job, rig, stage);
}

}  // namespace attndiff
