#include <cstring>
#include <memory>

#include "cases/sparse/indexer_inputs.hpp"
#include "harness/worker/sparse/query_scan.hpp"
#include "harness/worker/sparse/sampled_query.hpp"
#include "harness/worker/sparse/stages.hpp"

namespace attndiff {
namespace {

std::vector<KeyRange> rows_of_sequences(const SparseProblem& problem) {
  std::vector<KeyRange> rows;
  for (const SequenceLengths& lengths : problem.sequences)
    rows.push_back({0, problem.rows_within(lengths.kv)});
  return rows;
}

void add_queries(StageCall& stage, const SparseProblem& problem) {
  const auto copy_of = [&](auto IndexQuery::*part) {
    return [&problem, part](uint8_t* bytes) {
      for_each_index(problem.tokens(), [&](int64_t token) {
        const IndexQuery query = index_query(problem, problem.queries[token]);
        const auto values = std::as_bytes(std::span(query.*part));
        std::memcpy(bytes + token * values.size(), values.data(), values.size());
      });
    };
  };
  stage.add_input("q", problem.index_format,
                  {problem.tokens(), problem.index_heads, problem.index_dim},
                  copy_of(&IndexQuery::codes));
  stage.add_input("weights", Format::fp32, {problem.tokens(), problem.index_heads},
                  copy_of(&IndexQuery::weights));
  stage.add_per_token("row_lens", &SparseQuery::rows);
}

/// Sequences follow each other, after one row of filler.
void add_contiguous_keys(StageCall& stage, const SparseProblem& problem) {
  std::vector<int64_t> starts = {1};
  for (const KeyRange& rows : rows_of_sequences(problem))
    starts.push_back(starts.back() + rows.end);
  const auto key_at = [&problem, starts](int64_t slot, uint8_t* codes) {
    const int64_t sequence = std::ranges::upper_bound(starts, slot) - starts.begin() - 1;
    return sequence < 0 ? index_key(problem, kSparseFiller, 0, codes)
                        : index_key(problem, sequence, slot - starts[sequence], codes);
  };
  const int64_t slots = starts.back();
  const auto scales = std::make_shared<std::vector<float>>();
  stage.add_input("k", problem.index_format, {slots, problem.index_dim},
                  [=, &problem](uint8_t* bytes) {
                    scales->resize(slots);
                    for_each_index(slots, [&](int64_t slot) {
                      (*scales)[slot] = key_at(slot, bytes + slot * problem.index_dim);
                    });
                  });
  stage.add_input("k_scale", Format::fp32, {slots}, [=](uint8_t* bytes) {
    std::memcpy(bytes, scales->data(), slots * sizeof(float));
  });
  stage.add_per_token("row_starts",
                      [starts](const SparseQuery& query) { return starts[query.sequence]; });
}

/// Table entries past a sequence's end name the spare page. Slots without a row hold filler.
void add_paged_keys(StageCall& stage, const SparseRig& rig) {
  const SparseProblem& problem = rig.problem;
  const std::vector<KeyRange> rows = rows_of_sequences(problem);
  const PagePool pool(rows, rig.placement, hash_at(problem.seed, 0));
  const int64_t size = pool.page_size();
  const int64_t dim = problem.index_dim;
  const int64_t width = (rig.logit_columns() + size - 1) / size;
  const auto fill_page = [=, &problem](uint8_t* page, int64_t sequence, int64_t first_row,
                                       int64_t end_row, bool nan_filler) {
    if (nan_filler) std::memset(page, kNanByte, size * (dim + 4));
    const int64_t slots = nan_filler ? std::min(size, end_row - first_row) : size;
    for (int64_t slot = 0, row = first_row; slot < slots; ++slot, ++row) {
      const float scale =
          index_key(problem, row < end_row ? sequence : kSparseFiller, row, page + slot * dim);
      std::memcpy(page + size * dim + slot * sizeof scale, &scale, sizeof scale);
    }
  };
  stage.add_pages("k_cache", pool, dim + 4, size * (dim + 4), [=](uint8_t* bytes, bool nan_filler) {
    const auto page_at = [&](int32_t page) {
      return bytes + (page - pool.first_page()) * size * (dim + 4);
    };
    fill_page(page_at(pool.spare_page()), 0, 0, 0, nan_filler);
    for_each_index(std::ssize(rows) * width, [&](int64_t entry) {
      const int64_t sequence = entry / width;
      const int64_t row = entry % width * size;
      if (row < rows[sequence].end)
        fill_page(page_at(pool.page_of(sequence, row)), sequence, row, rows[sequence].end,
                  nan_filler);
    });
  });
  stage.add_input("page_table", Format::int32, {std::ssize(rows), width}, [=](uint8_t* bytes) {
    auto* entry = reinterpret_cast<int32_t*>(bytes);
    for (int64_t sequence = 0; sequence < std::ssize(rows); ++sequence) {
      for (int64_t row = 0; row < width * size; row += size)
        *entry++ = row < rows[sequence].end ? pool.page_of(sequence, row) : pool.spare_page();
    }
  });
  stage.add_per_token("q_sequences", &SparseQuery::sequence);
}

QueryScan scan_logits(const SparseProblem& problem, const SparseQuery& query,
                      std::span<const float> logits, bool screen) {
  QueryScan scan;
  scan.add(query.row(), logits);
  if (!screen) return scan;
  const TelescopeLogits truth(problem, query);
  for (int64_t row = 0; row < query.rows; ++row)
    scan.suspect(std::abs(logits[row] / truth.at(row) - 1));
  return scan;
}

}  // namespace

PluginNotes run_indexer(const SparseRig& rig, std::vector<float>* logits) {
  const SparseProblem& problem = rig.problem;
  StageCall stage(rig, "indexer", run_indexer_alone);
  add_queries(stage, problem);
  if (holds(rig.placement.layout, Layout::paged)) {
    add_paged_keys(stage, rig);
  } else {
    add_contiguous_keys(stage, problem);
  }
  if (problem.index_format == Format::e4m3_fnuz) stage.call().add_integer("index_fnuz", 1);
  if (rig.placement.splits != kUnset) stage.call().add_integer("splits", rig.placement.splits);
  const int64_t columns = rig.logit_columns();
  const size_t buffer =
      stage.call().add_output("logits", Format::fp32, {problem.tokens(), columns});

  return stage.run([&](bool first) {
    const std::span output(stage.output<float>(buffer), problem.tokens() * columns);
    const auto visible = [&](int64_t token) {
      return row_of(output, token, columns).first(problem.queries[token].rows);
    };
    std::vector<QueryScan> scans(problem.tokens());
    for_each_index(problem.tokens(), [&](int64_t token) {
      scans[token] = scan_logits(problem, problem.queries[token], visible(token),
                                 first && is_telescope(problem.generator));
    });
    if (!first) return hash_of_all(scans);
    for (const int64_t token : report_scans(rig, scans)) {
      const std::span<const float> row = visible(token);
      SampledQuery{SampledQuery::Stage::indexer, token, {row.begin(), row.end()}, {}}.append_to(
          rig.reply.values);
    }
    if (logits != nullptr) logits->assign(output.begin(), output.end());
    return hash_of_all(scans);
  });
}

}  // namespace attndiff
