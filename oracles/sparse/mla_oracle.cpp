#include "oracles/sparse/mla_oracle.hpp"

#include "cases/sparse/mla_inputs.hpp"

namespace attndiff {
namespace {

Problem dense_problem(const SparseProblem& problem) {
  Problem dense;
  dense.heads = problem.heads;
  dense.kv_heads = 1;
  dense.head_dim = problem.key_channels();
  dense.v_head_dim = SparseProblem::kValueChannels;
  dense.dtype = problem.dtype;
  dense.scale = problem.scale;
  dense.sinks = problem.sinks;
  dense.inputs = problem.mla;
  return dense;
}

void read_query(const SparseProblem& problem, const SparseQuery& query, int64_t head, double* out) {
  std::vector<float> values(problem.key_channels());
  mla_query(problem, query, head, values.data());
  with_element_type(problem.dtype, [&]<typename T>(T) {
    for (const float value : values) *out++ = to_float(from_float<T>(value));
  });
}

void account_for_shared_value(const SparseProblem& problem, RowStats& row) {
  if (row.visible_keys == 0) return;
  if (is_telescope(problem.generator)) {
    // The query is zero on the large latent channels, so only the RoPE ones, all 1 or -1, can err.
    row.mean_key_norm = std::sqrt(double{SparseProblem::kRopeChannels});
    return;
  }
  // A score's error goes with its key, which is also its value, so the errors do not average out.
  row.shared_value_term =
      row.value_norm / std::sqrt(static_cast<double>(row.visible_keys * problem.key_channels()));
}

}  // namespace

MlaTruth mla_oracle(const SparseProblem& problem, std::span<const SelectingQuery> queries) {
  Problem dense = dense_problem(problem);
  std::vector<std::vector<CacheRow>> keys;
  std::vector<RowId> rows;
  for (const SelectingQuery& given : queries) {
    for (int64_t head = 0; head < problem.heads; ++head)
      rows.push_back({std::ssize(keys), head, 0});
    keys.push_back(keys_read(problem, problem.queries[given.token], given.list));
    dense.sequences.push_back({1, std::ssize(keys.back())});
  }
  InputSource source;
  source.read = [&](Role role, int64_t sequence, int64_t head, int64_t position, double* out) {
    if (role == Role::q)
      return read_query(problem, problem.queries[queries[sequence].token], head, out);
    MlaRecord(problem, keys[sequence][position])
        .decode(role == Role::k ? problem.key_channels() : SparseProblem::kValueChannels, out);
  };
  Truth truth = eigen_oracle(dense, rows, source);
  for (RowStats& row : truth.stats) account_for_shared_value(problem, row);
  return {std::move(dense), std::move(truth)};
}

}  // namespace attndiff
