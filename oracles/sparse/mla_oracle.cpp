#include "oracles/sparse/mla_oracle.hpp"

namespace attndiff {
namespace {

void read_query(const SparseProblem& problem, const SparseQuery& query, int64_t head, double* out) {
  std::vector<float> values(problem.key_channels());
  mla_query(problem, query, head, values.data());
  with_element_type(problem.dtype, [&]<typename T>(T) {
    for (const float value : values) *out++ = to_float(from_float<T>(value));
  });
}

}  // namespace

Problem mla_as_dense(const SparseProblem& problem, std::span<const QueryKeys> queries) {
  Problem dense;
  dense.heads = problem.heads;
  dense.kv_heads = 1;
  dense.head_dim = problem.key_channels();
  dense.v_head_dim = SparseProblem::kValueChannels;
  dense.dtype = problem.dtype;
  dense.scale = problem.scale;
  dense.sinks = problem.sinks;
  dense.inputs = problem.mla;
  dense.inputs.key_only_channels = SparseProblem::kRopeChannels;
  for (const QueryKeys& query : queries) dense.sequences.push_back({1, std::ssize(query.keys)});
  return dense;
}

InputSource mla_source(const SparseProblem& problem, std::vector<QueryKeys> queries) {
  InputSource source;
  source.read = [&problem, queries = std::move(queries)](Role role, int64_t sequence, int64_t head,
                                                         int64_t position, double* out) {
    if (role == Role::q)
      return read_query(problem, problem.queries[queries[sequence].token], head, out);
    MlaRecord(problem, queries[sequence].keys[position])
        .decode(role == Role::k ? problem.key_channels() : SparseProblem::kValueChannels, out);
  };
  return source;
}

MlaTruth mla_oracle(const SparseProblem& problem, std::span<const SelectingQuery> queries) {
  std::vector<QueryKeys> read;
  std::vector<RowId> rows;
  for (const SelectingQuery& given : queries) {
    for (int64_t head = 0; head < problem.heads; ++head)
      rows.push_back({std::ssize(read), head, 0});
    read.push_back({given.token, keys_read(problem, problem.queries[given.token], given.list)});
  }
  Problem dense = mla_as_dense(problem, read);
  Truth truth = eigen_oracle(dense, rows, mla_source(problem, std::move(read)));
  return {std::move(dense), std::move(truth)};
}

}  // namespace attndiff
