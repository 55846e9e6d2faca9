#pragma once

#include <span>
#include <vector>

#include "cases/problem.hpp"

namespace attndiff {

/// Hash streams under the case's seed. The numbers are part of every input's bits.
enum class SparseStream {
  index_query = 100,
  index_weights = 101,
  index_key = 102,
  index_scale = 103,
  index_signs = 104,
  logits = 105,
  selection = 106,
  record_scales = 107,
  pages = 108,
};

/// Under telescope inputs, rows are selected in runs of this many, within which values cancel.
inline constexpr int64_t kTelescopeRun = 64;

/// The sequence whose values fill the slots that no query should read.
inline constexpr int64_t kSparseFiller = int64_t{1} << 21;

/// Those that a case's operator stands for.
struct Stages {
  bool indexer;
  bool top_k;
  bool attention;
};

Stages stages_of(const Case& c);

/// One query token. All heads share its selection.
struct SparseQuery {
  int64_t sequence;
  int64_t index;     // among the sequence's queries
  int64_t position;  // the token that it lines up with; negative if it comes before them all
  int64_t rows;      // it sees the cache's rows below this

  RowId row(int64_t head = 0) const { return {sequence, head, index}; }
};

/// A sparse case's logical values: all that its oracles may see.
struct SparseProblem {
  Stages stages{};
  std::vector<SequenceLengths> sequences;  // in tokens
  std::vector<SparseQuery> queries;        // of one sequence after another; the index is a `token`
  Generator generator = Generator::normal;
  uint64_t seed = 0;

  int64_t ratio = 0;       // tokens to a row; 0 for no rows
  int64_t most_rows = 0;   // of any sequence
  int64_t list_width = 0;  // entries in a query's selection
  bool holes = false;

  int64_t index_heads = 0;
  int64_t index_dim = 0;
  Format index_format = Format::e4m3;

  Record record = Record::v3_2;
  int64_t heads = 0;
  int64_t window = 0;
  Format dtype = Format::fp32;
  Format cache_format = Format::e4m3;
  Format window_format = Format::e4m3;
  double scale = 0;
  std::vector<float> sinks;
  /// For the shared generators, which see one sequence and one KV head, as wide as the RoPE part.
  InputSpec mla{};

  int64_t tokens() const { return std::ssize(queries); }
  /// A row exists once all of its tokens do.
  int64_t rows_within(int64_t token_count) const {
    return ratio > 0 && token_count > 0 ? token_count / ratio : 0;
  }
  int64_t token_of(const RowId& row) const;
  /// The positions in a query's window.
  KeyRange window_of(const SparseQuery& query) const;

  static constexpr int32_t kRopeChannels = 64;
  static constexpr int32_t kValueChannels = 512;
  int32_t latent_channels() const { return record == Record::v4 ? 448 : 512; }
  int32_t key_channels() const { return latent_channels() + kRopeChannels; }
};

/// One, or two where a lone head must seek each telescope class in turn.
int64_t sparse_problem_count(const Case& c);
/// With `other_contents`, what the same prepared calls are given between reruns.
SparseProblem sparse_problem(const Case& given, int64_t index, bool other_contents = false);

}  // namespace attndiff
