#include <cmath>

#include "oracles/budget.hpp"
#include "oracles/row_sample.hpp"
#include "oracles/softmax/eigen_oracle.hpp"
#include "oracles/softmax/telescope_oracle.hpp"
#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

using Wide = long double;

struct WideRow {
  std::vector<Wide> output;
  RowStats stats;
};

/// The textbook formula in extended precision, with a mask of its own and no running maximum.
WideRow textbook_row(const Problem& problem, const RowId& row) {
  const auto read = [&](Role role, int64_t head, int64_t position) {
    std::vector<double> values(problem.head_dim);
    read_input(problem, role, row.sequence, head, position, values.data());
    return std::vector<Wide>(values.begin(), values.end());
  };
  const auto dot = [](const std::vector<Wide>& a, const std::vector<Wide>& b) {
    Wide sum = 0;
    for (size_t c = 0; c < a.size(); ++c) sum += a[c] * b[c];
    return sum;
  };
  const auto [q_len, kv_len] = problem.sequences[row.sequence];
  const std::vector<Wide> q = read(Role::q, row.head, row.query);
  std::vector<Wide> output(problem.head_dim);
  std::vector<Wide> value_sum(problem.head_dim);
  Wide weights = 0;
  Wide squared_weights = 0;
  Wide spread = 0;
  Wide key_norms = 0;
  Wide abs_scores = 0;
  RowStats stats;
  for (int64_t key = 0; key < kv_len; ++key) {
    const int64_t age = (kv_len - 1 - key) - (q_len - 1 - row.query);
    if ((problem.mask.causal && age < 0) || (problem.mask.window > 0 && age >= problem.mask.window))
      continue;
    const std::vector<Wide> k = read(Role::k, row.head * problem.kv_heads / problem.heads, key);
    const std::vector<Wide> v = read(Role::v, row.head * problem.kv_heads / problem.heads, key);
    const Wide score = problem.scale * dot(q, k);
    const Wide weight = std::exp(score);
    ++stats.visible_keys;
    weights += weight;
    squared_weights += weight * weight;
    spread += weight * weight * dot(v, v);
    key_norms += weight * std::sqrt(dot(k, k));
    abs_scores += weight * std::abs(score);
    for (size_t c = 0; c < v.size(); ++c) {
      output[c] += weight * v[c];
      value_sum[c] += v[c];
    }
  }
  if (stats.visible_keys == 0) {
    stats.log_sum_exp = problem.sink_of(row.head);
    return {output, stats};
  }
  const Wide total = weights + std::exp(Wide{problem.sink_of(row.head)});
  for (Wide& value : output) value /= total;
  stats.spread = static_cast<double>(std::sqrt(spread) / total);
  stats.weight_norm = static_cast<double>(std::sqrt(squared_weights) / total);
  stats.sink_share = static_cast<double>(1 - weights / total);
  stats.log_sum_exp = static_cast<double>(std::log(total));
  stats.mean_key_norm = static_cast<double>(key_norms / weights);
  stats.mean_abs_score = static_cast<double>(abs_scores / weights);
  stats.value_sum_norm = static_cast<double>(std::sqrt(dot(value_sum, value_sum)));
  return {output, stats};
}

TEST_CASE("the Eigen oracle matches the textbook formula in extended precision") {
  const std::string inputs = GENERATE("normal", "peaked", "offset", "outlier", "ramp", "needle",
                                      "telescope", "telescope-low");
  const std::string shape = GENERATE(
      "q_len=same kv_len=270 kv_heads=2", "q_len=9 kv_len=300 window=130 sinks=true dtype=bf16",
      "batch=3 layout=packed q_len=20 kv_len=140 causal=false window=7 scale=0.3",
      "q_len=9 kv_len=4 sinks=true", "kv_len=4200 heads=1 dtype=fp32");
  INFO(inputs << " " << shape);
  const Problem problem = problems_of(parse_case("head_dim=12 inputs=" + inputs + " " + shape))[0];
  const std::vector<RowId> rows = sample_rows(problem, 12);
  const Truth truth = eigen_oracle(problem, rows);
  for (size_t i = 0; i < rows.size(); ++i) {
    const WideRow expected = textbook_row(problem, rows[i]);
    Wide squares = 0;
    for (int64_t c = 0; c < problem.head_dim; ++c)
      squares += std::pow(truth.output(i)[c] - expected.output[c], 2);
    CHECK(std::sqrt(squares) <= 1e-12 * (truth.stats[i].output_norm + truth.stats[i].spread));
    CHECK(truth.stats[i].visible_keys == expected.stats.visible_keys);
    for (const auto field :
         {&RowStats::spread, &RowStats::weight_norm, &RowStats::sink_share, &RowStats::log_sum_exp,
          &RowStats::mean_key_norm, &RowStats::mean_abs_score, &RowStats::value_sum_norm}) {
      if (std::isinf(expected.stats.*field)) {
        CHECK(truth.stats[i].*field == expected.stats.*field);
        continue;
      }
      CHECK(truth.stats[i].*field == Approx(expected.stats.*field).epsilon(1e-10).margin(1e-14));
    }
  }
}

TEST_CASE("the telescope's closed form gives Eigen's row and Eigen's budget") {
  const std::string inputs = GENERATE("telescope", "telescope-low");
  const std::string shape = GENERATE(
      "q_len=same kv_len=70", "q_len=same kv_len=70 window=1 dtype=fp32",
      "q_len=same kv_len=70 window=8 sinks=true",
      "batch=3 layout=packed q_len=5 kv_len=99 causal=false kv_heads=1 head_dim=33",
      "q_len=9 kv_len=4", "kv_len=100001 heads=2 kv_heads=1 head_dim=8 sinks=true dtype=bf16");
  INFO(inputs << " " << shape);
  const Problem problem = problems_of(parse_case("inputs=" + inputs + " " + shape))[0];
  const std::vector<RowId> rows = all_rows(problem);
  const Truth truth = eigen_oracle(problem, rows);
  double worst = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    std::vector<double> output(problem.head_dim);
    const double budget =
        row_budget(problem, telescope_oracle(problem, rows[i], output), {}).rounding;
    worst =
        std::max(worst, std::abs(row_budget(problem, truth.stats[i], {}).rounding / budget - 1));
    for (size_t c = 0; c < output.size(); ++c)
      worst = std::max(worst, std::abs(output[c] - truth.output(i)[c]) / budget);
  }
  CHECK(worst < 1e-6);
}

TEST_CASE("the histogram of weights counts every key and brackets their sum") {
  const Problem problem = problems_of(parse_case("inputs=ramp kv_len=9000 heads=2 head_dim=8"))[0];
  for (const RowStats& stats : eigen_oracle(problem, all_rows(problem)).stats) {
    int64_t keys = 0;
    double upper = 0;
    for (int i = 0; i < kWeightOctaves; ++i) {
      keys += stats.octaves[i];
      upper += stats.octaves[i] * std::ldexp(stats.top_weight, -i);
    }
    CHECK(keys == 9000);
    CHECK((upper >= 1 && upper < 2));
  }
}

}  // namespace
}  // namespace attndiff
