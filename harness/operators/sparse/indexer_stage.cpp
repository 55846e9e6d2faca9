#include <cstring>

#include "cases/sparse/indexer_inputs.hpp"
#include "harness/operators/sparse/query_scan.hpp"
#include "harness/operators/sparse/sampled_query.hpp"
#include "harness/operators/sparse/stages.hpp"
#include "harness/worker/exercise.hpp"

namespace attndiff {
namespace {

std::vector<KeyRange> rows_of_sequences(const SparseProblem& problem) {
  std::vector<KeyRange> rows;
  for (const SequenceLengths& lengths : problem.sequences)
    rows.push_back({0, problem.rows_within(lengths.kv)});
  return rows;
}

/// Without pages, sequences follow each other, after one row of filler. The last entry is the end.
std::vector<int64_t> row_starts(const SparseProblem& problem) {
  std::vector<int64_t> starts = {1};
  for (const KeyRange& rows : rows_of_sequences(problem))
    starts.push_back(starts.back() + rows.end);
  return starts;
}

/// Writes a row's codes, and returns its scale. A negative sequence stands for filler.
float write_key(const StageContents& held, int64_t sequence, int64_t row, uint8_t* codes) {
  if (sequence >= 0) return index_key(held.problem, held.row_source(sequence, row), row, codes);
  if (!held.has_nan_filler()) return index_key(held.problem, held.filler(), row, codes);
  std::memset(codes, kNanByte, held.problem.index_dim);
  return float_of(kNanByte * 0x01010101U);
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

class IndexerRig final : public StageRig {
 public:
  IndexerRig(const SparseJob& job, std::vector<float>* logits)
      : StageRig(job, Operator::indexer), columns_(logit_columns(job.own)), kept_logits_(logits) {
    add_queries();
    if (job.axes.layout == Layout::paged) {
      add_paged_keys();
    } else {
      add_contiguous_keys();
    }
    logits_ = call().add_output("logits", Format::fp32, {job.own.tokens(), columns_});
  }

  RowHashes hashes() override { return row_hashes(hashes_of(scan(read_logits(), false)), nullptr); }

  RowHashes report(const RunRequest& request, const Method& /*method*/, RunReply& reply) override {
    const std::span<const float> logits = read_logits();
    const std::vector<QueryScan> scans = scan(logits, is_telescope(held().generator));
    for (const int64_t token : report_scans(held(), scans, request, reply)) {
      const std::span<const float> row = visible(logits, token);
      SampledQuery{SampledQuery::Stage::indexer, token, {row.begin(), row.end()}, {}}.append_to(
          reply.values);
    }
    if (std::vector<float>* kept = std::exchange(kept_logits_, nullptr))
      kept->assign(logits.begin(), logits.end());
    return row_hashes(hashes_of(scans), &reply);
  }

 private:
  void add_queries() {
    const auto copy_of = [](auto IndexQuery::*part) {
      return [part](const StageContents& held, uint8_t* bytes) {
        for_each_index(held.problem.tokens(), [&](int64_t token) {
          const IndexQuery query = index_query(held.problem, held.query(token));
          const auto values = std::as_bytes(std::span(query.*part));
          std::memcpy(bytes + token * values.size(), values.data(), values.size());
        });
      };
    };
    const SparseProblem& own = job().own;
    add_input("q", own.index_format, {own.tokens(), own.index_heads, own.index_dim}, Side::queries,
              copy_of(&IndexQuery::codes));
    add_input("weights", Format::fp32, {own.tokens(), own.index_heads}, Side::queries,
              copy_of(&IndexQuery::weights));
    add_per_token("row_lens", [](const auto&, const SparseQuery& query) { return query.rows; });
  }

  void add_contiguous_keys() {
    const SparseProblem& own = job().own;
    const int64_t slots = row_starts(own).back();
    add_input(
        "k", own.index_format, {slots, own.index_dim}, Side::keys,
        [this, slots](const StageContents& held, uint8_t* bytes) {
          starts_ = row_starts(held.problem);
          scales_.resize(slots);
          for_each_index(slots, [&](int64_t slot) {
            const int64_t sequence = std::ranges::upper_bound(starts_, slot) - starts_.begin() - 1;
            scales_[slot] = write_key(held, sequence, sequence < 0 ? 0 : slot - starts_[sequence],
                                      bytes + slot * held.problem.index_dim);
          });
        });
    add_input("k_scale", Format::fp32, {slots}, Side::keys,
              [this](const StageContents&, uint8_t* bytes) {
                std::memcpy(bytes, scales_.data(), std::span(scales_).size_bytes());
              });
    add_per_token("row_starts", [this](const auto&, const SparseQuery& query) {
      return starts_[query.sequence];
    });
  }

  PagePool pool_of(const StageContents& held) const {
    return {rows_of_sequences(held.problem), job().axes,
            hash_at(held.problem.seed, held.contents.other_page_order ? 1 : 0)};
  }

  /// Table entries past a sequence's end name the spare page. Slots without a row hold filler.
  void add_paged_keys() {
    const int64_t size = job().axes.page_size;
    const int64_t dim = job().own.index_dim;
    const int64_t width = (columns_ + size - 1) / size;
    const auto write_pages = [=, this](const StageContents& held, uint8_t* bytes) {
      const PagePool pool = pool_of(held);
      const std::vector<KeyRange> rows = rows_of_sequences(held.problem);
      const auto write_page = [&](int32_t number, int64_t sequence, int64_t first, int64_t end) {
        uint8_t* page = bytes + (number - pool.first_page()) * size * (dim + 4);
        for (int64_t slot = 0, row = first; slot < size; ++slot, ++row) {
          const float scale = write_key(held, row < end ? sequence : -1, row, page + slot * dim);
          std::memcpy(page + size * dim + slot * sizeof scale, &scale, sizeof scale);
        }
      };
      write_page(pool.spare_page(), 0, 0, 0);
      for_each_index(std::ssize(rows) * width, [&](int64_t entry) {
        const int64_t sequence = entry / width;
        const int64_t row = entry % width * size;
        if (row < rows[sequence].end)
          write_page(pool.page_of(sequence, row), sequence, row, rows[sequence].end);
      });
    };
    const auto write_table = [=, this](const StageContents& held, uint8_t* bytes) {
      const PagePool pool = pool_of(held);
      const std::vector<KeyRange> rows = rows_of_sequences(held.problem);
      auto* entry = reinterpret_cast<int32_t*>(bytes);
      for (int64_t sequence = 0; sequence < std::ssize(rows); ++sequence) {
        for (int64_t row = 0; row < width * size; row += size)
          *entry++ = row < rows[sequence].end ? pool.page_of(sequence, row) : pool.spare_page();
      }
    };
    add_pages("k_cache", pool_of({job().own, {}}), dim + 4, size * (dim + 4), write_pages);
    add_input("page_table", Format::int32, {job().axes.batch, width}, Side::keys, write_table);
    add_per_token("q_sequences",
                  [](const auto&, const SparseQuery& query) { return query.sequence; });
  }

  std::span<const float> read_logits() {
    return {output<float>(logits_), static_cast<size_t>(held().tokens() * columns_)};
  }

  std::span<const float> visible(std::span<const float> logits, int64_t token) const {
    return row_of(logits, token, columns_).first(held().queries[token].rows);
  }

  std::vector<QueryScan> scan(std::span<const float> logits, bool with_screen) const {
    std::vector<QueryScan> scans(held().tokens());
    for_each_index(held().tokens(), [&](int64_t token) {
      scans[token] =
          scan_logits(held(), held().queries[token], visible(logits, token), with_screen);
    });
    return scans;
  }

  int64_t columns_;
  std::vector<float>* kept_logits_;  // until the first run's are kept
  size_t logits_ = 0;
  /// Of the contiguous keys that were last written.
  std::vector<int64_t> starts_;
  std::vector<float> scales_;
};

}  // namespace

PluginNotes run_indexer(const SparseJob& job, std::string_view stage, std::vector<float>* logits) {
  IndexerRig rig(job, logits);
  return exercise(job, rig, stage);
}

}  // namespace attndiff
