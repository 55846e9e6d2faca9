#include <cstring>

#include "cases/sparse/mla_inputs.hpp"
#include "harness/worker/sparse/query_scan.hpp"
#include "harness/worker/sparse/sampled_query.hpp"
#include "harness/worker/sparse/stages.hpp"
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
void fill_cache(const SparseProblem& problem, const CacheReads& reads, const PagePool& pool,
                uint8_t* bytes, bool nan_filler) {
  const int64_t size = pool.page_size();
  const int64_t page_bytes = MlaRecord::page_bytes(problem.record, size);
  std::vector<uint8_t> filler(page_bytes, nan_filler ? kNanByte : 0);
  for (int64_t slot = 0; !nan_filler && slot < size; ++slot)
    MlaRecord(problem, {reads.cache, kSparseFiller, slot}).store(filler.data(), size, slot);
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
    const int64_t page = pool.page_of(rows[i].sequence, rows[i].row) - pool.first_page();
    MlaRecord(problem, rows[i]).store(bytes + page * page_bytes, size, rows[i].row % size);
  });
}

void add_cache(StageCall& stage, const SparseRig& rig, const char* cache_name,
               const char* list_name, const CacheReads& reads) {
  const SparseProblem& problem = rig.problem;
  const PagePool pool(reads.stored, rig.placement, hash_of(problem.seed, 1, reads.cache));
  stage.add_pages(cache_name, pool, MlaRecord::record_bytes(problem.record),
                  MlaRecord::page_bytes(problem.record, pool.page_size()),
                  [=, &problem](uint8_t* bytes, bool nan_filler) {
                    fill_cache(problem, reads, pool, bytes, nan_filler);
                  });
  stage.add_input(
      list_name, Format::int32, {problem.tokens(), reads.width}, [=, &problem](uint8_t* bytes) {
        for_each_index(problem.tokens(), [&](int64_t token) {
          int32_t* slots = reinterpret_cast<int32_t*>(bytes) + token * reads.width;
          for (int64_t entry = 0; entry < reads.width; ++entry) {
            const int64_t row = reads.row_at(token, entry);
            slots[entry] = row < 0 ? -1 : pool.slot_of(problem.queries[token].sequence, row);
          }
        });
      });
}

void add_caches(StageCall& stage, const SparseRig& rig, const std::vector<int32_t>& lists) {
  const SparseProblem& problem = rig.problem;
  CacheReads selected{Cache::selected, {}, problem.list_width, [&](int64_t token, int64_t entry) {
                        return lists[token * problem.list_width + entry];
                      }};
  CacheReads window{Cache::window, {}, problem.window, [&](int64_t token, int64_t entry) {
                      const KeyRange keys = problem.window_of(problem.queries[token]);
                      return entry < keys.count() ? keys.first + entry : -1;
                    }};
  for (const SequenceLengths& lengths : problem.sequences) {
    selected.stored.push_back({0, problem.rows_within(lengths.kv)});
    // As in an engine, pages that have left every window are freed.
    window.stored.push_back(
        {std::max<int64_t>(lengths.kv - lengths.q + 1 - problem.window, 0), lengths.kv});
  }
  if (selected.width > 0) add_cache(stage, rig, "cache", "indices", selected);
  if (window.width > 0) add_cache(stage, rig, "window_cache", "window_indices", window);
  if (problem.cache_format == Format::e4m3_fnuz) stage.call().add_integer("cache_fnuz", 1);
  if (problem.window_format == Format::e4m3_fnuz) stage.call().add_integer("window_fnuz", 1);
}

template <typename T>
void fill_queries(const SparseProblem& problem, T* elements) {
  for_each_index(problem.tokens(), [&](int64_t token) {
    std::vector<float> values(problem.key_channels());
    for (int64_t head = 0; head < problem.heads; ++head) {
      mla_query(problem, problem.queries[token], head, values.data());
      std::ranges::transform(values,
                             elements + (token * problem.heads + head) * problem.key_channels(),
                             from_float<T>);
    }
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

}  // namespace

PluginNotes run_sparse_attention(const SparseRig& rig, const std::vector<int32_t>& lists) {
  const SparseProblem& problem = rig.problem;
  StageCall stage(rig, "sparse_attention", run_sparse_attention_alone);
  Call& call = stage.call();
  stage.add_input("q", problem.dtype, {problem.tokens(), problem.heads, problem.key_channels()},
                  [&](uint8_t* bytes) {
                    with_element_type(problem.dtype, [&]<typename T>(T) {
                      fill_queries(problem, reinterpret_cast<T*>(bytes));
                    });
                  });
  add_caches(stage, rig, lists);
  call.add_real("scale", problem.scale);
  if (!problem.sinks.empty()) stage.add_floats("sinks", {problem.heads}, problem.sinks);
  if (rig.placement.splits != kUnset) call.add_integer("splits", rig.placement.splits);
  const size_t out =
      call.add_output("out", problem.dtype, {problem.tokens(), problem.heads, kChannels});
  std::optional<size_t> lse;
  if (rig.placement.lse != 0)
    lse = call.add_output("lse", Format::fp32, {problem.tokens(), problem.heads});

  return stage.run([&](bool first) {
    std::vector<QueryScan> scans(problem.tokens());
    with_element_type(problem.dtype, [&]<typename T>(T) {
      const AttentionOutput<T> output{problem, lists, stage.output<T>(out),
                                      lse ? stage.output<float>(*lse, 1) : nullptr};
      for_each_index(problem.tokens(), [&](int64_t token) {
        scans[token] = output.scan(token, first && is_telescope(problem.generator));
      });
      if (!first) return;
      for (const int64_t token : report_scans(rig, scans))
        output.sample(token).append_to(rig.reply.values);
    });
    return hash_of_all(scans);
  });
}

}  // namespace attndiff
