#include "oracles/attention_backward/query_terms.hpp"

#include <algorithm>
#include <tuple>

#include "cases/attention_backward/gradient_rows.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {

std::vector<RowId> queries_behind(const Problem& problem, std::span<const RowId> rows) {
  std::vector<QueryRun> runs;
  for (const RowId& row : rows) {
    for (const QueryRun& run : queries_summed_in(problem, row)) runs.push_back(run);
  }
  std::ranges::sort(runs, {}, [](const QueryRun& run) {
    return std::tuple(run.sequence, run.head, run.queries.first);
  });
  std::vector<RowId> queries;
  for (const auto& [sequence, head, range] : runs) {
    RowId query{sequence, head, range.first};
    if (!queries.empty() && query <= queries.back()) query.query = queries.back().query + 1;
    for (; query.query < range.end; ++query.query) queries.push_back(query);
  }
  return queries;
}

void for_each_true_row(
    const Problem& problem, std::span<const RowId> queries, const InputSource& source,
    const std::function<void(int64_t, std::span<const double>, const RowStats&)>& use) {
  constexpr int64_t kValuesInPart = 1 << 23;
  constexpr int64_t kRowsInTask = 256;
  const int64_t rows_in_part = kValuesInPart / (problem.v_head_dim + 64);
  for (int64_t first = 0; first < std::ssize(queries); first += rows_in_part) {
    const int64_t count = std::min(rows_in_part, std::ssize(queries) - first);
    const Truth truth = eigen_oracle(problem, queries.subspan(first, count), source, false);
    parallel_for((count + kRowsInTask - 1) / kRowsInTask, [&](int64_t task) {
      for (int64_t i = task * kRowsInTask; i < std::min((task + 1) * kRowsInTask, count); ++i)
        use(first + i, truth.output(i), truth.stats[i]);
    });
  }
}

std::vector<QueryTerms> query_terms(const Problem& problem, Rounding rounding,
                                    std::span<const RowId> queries, const InputSource& source) {
  const GradientRule rule(problem, rounding);
  std::vector<QueryTerms> terms(queries.size());
  const auto add = [&](int64_t index, std::span<const double> output, const RowStats& stats) {
    const RowId& query = queries[index];
    std::vector<double> d_out(output.size());
    source.read(Role::d_out, query.sequence, query.head, query.query, d_out.data());
    QueryProducts products;
    for (size_t c = 0; c < output.size(); ++c) {
      const double product = d_out[c] * output[c];
      products.delta += product;
      products.squared_products += product * product;
      products.squared_d_out += d_out[c] * d_out[c];
    }
    terms[index] = rule.query_terms(problem, query, stats, products);
  };
  for_each_true_row(problem, queries, source, add);
  return terms;
}

}  // namespace attndiff
