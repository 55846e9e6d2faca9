#include "harness/selftest/naive_attention.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "oracles/softmax/eigen_oracle.hpp"

namespace attndiff::selftest {
namespace {

struct NaiveRow {
  RowId id;
  KeyRange keys;
  float* output;
  std::vector<double> query{};
  std::vector<double> weights{};  // first the scores
};

float in_dtype(const Problem& problem, double value) {
  return with_element_type(problem.dtype, [&]<typename T>(T) {
    return to_float(from_float<T>(static_cast<float>(value)));
  });
}

void scores_to_weights(const Problem& problem, NaiveRow& row) {
  const double sink = problem.sink_of(row.id.head);
  double top = sink;
  for (double& score : row.weights) top = std::max(top, score = in_dtype(problem, score));
  if (std::isinf(top)) top = 0;
  double total = std::exp(sink - top);
  for (double& score : row.weights) total += score = std::exp(score - top);
  for (double& weight : row.weights) weight = total > 0 ? in_dtype(problem, weight / total) : 0;
}

/// Calls `body(row, key, channels)` for each key that a row sees. The rows share a KV head, so that
/// each key is generated once.
template <typename Body>
void for_each_key(const Problem& problem, Role role, std::vector<NaiveRow>& rows, Body body) {
  const RowId any = rows.front().id;
  KeyRange all = rows.front().keys;
  for (const NaiveRow& row : rows)
    all = {std::min(all.first, row.keys.first), std::max(all.end, row.keys.end)};
  std::vector<double> channels(std::max(problem.head_dim, problem.v_head_dim));
  for (int64_t key = all.first; key < all.end; ++key) {
    read_input(problem, role, any.sequence, any.head / problem.group(), key, channels.data());
    for (NaiveRow& row : rows) {
      if (key >= row.keys.first && key < row.keys.end) body(row, key, channels.data());
    }
  }
}

void attend_naively(const Problem& problem, std::vector<NaiveRow>& rows) {
  for (NaiveRow& row : rows) {
    row.query.resize(problem.head_dim);
    read_input(problem, Role::q, row.id.sequence, row.id.head, row.id.query, row.query.data());
    row.weights.reserve(row.keys.count());
  }
  for_each_key(problem, Role::k, rows, [&](NaiveRow& row, int64_t key, const double* k) {
    const double dot =
        in_dtype(problem, std::inner_product(row.query.begin(), row.query.end(), k, 0.0));
    const int64_t own = own_key(problem.mask, problem.sequences[row.id.sequence], row.id.query);
    row.weights.push_back(problem.capped(dot * problem.scale) -
                          problem.slope_of(row.id.head) * static_cast<double>(std::abs(own - key)));
  });
  const InputSource source = generated_inputs(problem);
  for (NaiveRow& row : rows) {
    if (source.add_mask && !row.weights.empty())
      source.add_mask(row.id, row.keys, row.weights.data());
    scores_to_weights(problem, row);
  }
  for_each_key(problem, Role::v, rows, [&](NaiveRow& row, int64_t key, const double* v) {
    const double weight = row.weights[key - row.keys.first];
    for (int64_t c = 0; c < problem.v_head_dim; ++c)
      row.output[c] += static_cast<float>(weight * v[c]);
  });
}

}  // namespace

std::vector<float> naive_attention(const Problem& problem, std::span<const RowId> rows) {
  constexpr int64_t kNearbyKeys = 64;
  std::vector<float> outputs(rows.size() * problem.v_head_dim);
  std::map<std::array<int64_t, 3>, std::vector<NaiveRow>> groups;
  for (size_t i = 0; i < rows.size(); ++i) {
    const KeyRange keys = problem.keys_of(rows[i]);
    groups[{rows[i].sequence, rows[i].head / problem.group(), keys.first / kNearbyKeys}].push_back(
        {rows[i], keys, &outputs[i * problem.v_head_dim]});
  }
  for (auto& [place, group] : groups) attend_naively(problem, group);
  for (float& value : outputs) value = in_dtype(problem, value);
  return outputs;
}

}  // namespace attndiff::selftest
