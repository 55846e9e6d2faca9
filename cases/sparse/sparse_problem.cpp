#include "cases/sparse/sparse_problem.hpp"

#include <algorithm>

#include "cases/inputs/telescope.hpp"
#include "cases/sequence_lengths.hpp"
#include "cases/side_inputs.hpp"

namespace attndiff {
namespace {

Format fp8_format(Fp8Encoding encoding) {
  return encoding == Fp8Encoding::fnuz ? Format::e4m3_fnuz : Format::e4m3;
}

InputSpec mla_spec(const SparseProblem& problem, bool seek_other_class) {
  InputSpec spec;
  spec.generator = problem.generator;
  spec.seed = problem.seed;
  // V4's scales are powers of two, so its keys are exact in every dtype.
  if (problem.record == Record::v3_2) spec.kv_format = problem.cache_format;
  spec.head_dim = SparseProblem::kRopeChannels;
  spec.group = static_cast<int32_t>(problem.heads);
  spec.seek_other_class = seek_other_class;
  // The other telescope class then scores at least 64 lower.
  for (spec.gain = 0x1p-8F; spec.gain * problem.scale < 1;) spec.gain *= 2;
  return spec;
}

std::vector<float> sparse_sinks(const SparseProblem& problem, int64_t kv_len) {
  const int64_t keys =
      std::min(problem.list_width, problem.most_rows) + std::min(problem.window, kv_len);
  const double typical_score =
      is_telescope(problem.generator) ? problem.scale * telescope_dot(problem.mla, true) : 0;
  return sized_sinks(problem.seed, problem.dtype, problem.heads, keys, typical_score);
}

}  // namespace

Stages stages_of(const Case& c) {
  const auto runs = [&](Operator stage) { return c.op == stage || c.op == Operator::sparse_chain; };
  return {runs(Operator::indexer), runs(Operator::top_k), runs(Operator::sparse_attention)};
}

int64_t SparseProblem::token_of(const RowId& row) const {
  return std::ranges::lower_bound(queries, row.sequence, {}, &SparseQuery::sequence) -
         queries.begin() + row.query;
}

KeyRange SparseProblem::window_of(const SparseQuery& query) const {
  const int64_t end = std::max<int64_t>(query.position + 1, 0);
  return {std::max<int64_t>(end - window, 0), end};
}

int64_t sparse_problem_count(const Case& c) {
  return stages_of(c).attention && is_telescope(c.inputs) && heads_on_rank(c) == 1 ? 2 : 1;
}

SparseProblem sparse_problem(const Case& given, int64_t index, bool other_contents) {
  const Case c = normalised(given);
  SparseProblem problem;
  problem.stages = stages_of(c);
  problem.sequences = sequence_lengths(c);
  problem.generator = c.inputs;
  problem.seed = static_cast<uint64_t>(c.seed);
  if (other_contents) {
    problem.sequences = other_lengths(c, std::move(problem.sequences));
    problem.seed = hash_of(problem.seed, Stream::other_contents);
  }
  problem.ratio = c.compress_ratio;
  problem.most_rows = problem.rows_within(c.kv_len);
  if (problem.ratio > 0)
    problem.list_width = c.top_k != kUnset ? c.top_k : std::max<int64_t>(problem.most_rows, 1);
  problem.holes = c.holes;
  for (int64_t sequence = 0; sequence < c.batch; ++sequence) {
    const SequenceLengths lengths = problem.sequences[sequence];
    for (int64_t i = 0; i < lengths.q; ++i) {
      const int64_t position = i + lengths.kv - lengths.q;
      problem.queries.push_back({sequence, i, position, problem.rows_within(position + 1)});
    }
  }

  problem.index_heads = c.index_heads;
  problem.index_dim = c.index_dim;
  problem.index_format = fp8_format(c.index_fp8);

  problem.record = c.record;
  problem.heads = heads_on_rank(c);
  problem.window = c.window;
  problem.dtype = c.dtype;
  problem.cache_format = fp8_format(c.cache_fp8);
  problem.window_format = fp8_format(c.window_fp8);
  problem.scale = c.scale.value_or(1 / std::sqrt(static_cast<double>(problem.key_channels())));
  problem.mla = mla_spec(problem, index == 1);
  if (c.sinks) problem.sinks = sparse_sinks(problem, c.kv_len);
  return problem;
}

}  // namespace attndiff
