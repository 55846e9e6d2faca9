#include "oracles/attention_backward/audited_gradients.hpp"

#include <algorithm>
#include <set>

#include "numeric/hash.hpp"

namespace attndiff {

std::vector<RowId> audited_gradients(const Problem& problem, std::vector<RowId> queries) {
  if (queries.empty()) return {};
  const RowId first = queries.front();
  const int64_t keys = std::ssize(queries) / 2;
  std::vector<RowId> rows = std::move(queries);
  for (RowId& row : rows) row.output = Output::dq;

  const int64_t end = problem.sequences[first.sequence].kv;
  const int64_t first_seen = std::min(problem.keys_of({first.sequence, 0, 0}).first, end - 1);
  std::set<int64_t> positions;
  if (end > 0) positions = {0, first_seen, end - 1};
  for (int64_t draw = std::ssize(positions); end > 0 && draw < keys; ++draw) {
    positions.insert(first_seen + static_cast<int64_t>(hash_at(problem.inputs.seed, draw) %
                                                       static_cast<uint64_t>(end - first_seen)));
  }
  for (const Output output : {Output::dk, Output::dv}) {
    for (const int64_t key : positions)
      rows.push_back({first.sequence, first.head / problem.group(), key, output});
  }
  if (problem.d_sinks) rows.push_back({0, first.head, 0, Output::d_sinks});
  return rows;
}

std::vector<RowId> rows_of_gradient(std::span<const RowId> rows, Output output) {
  std::vector<RowId> own;
  std::ranges::copy_if(rows, std::back_inserter(own),
                       [&](const RowId& row) { return row.output == output; });
  return own;
}

void GradientGaps::add(const Problem& problem, Rounding rounding, const GradientTruth& authority,
                       size_t index, const RowId& row, const OtherGradientRow& other) {
  double squared_gap = 0;
  double squared_norm = 0;
  for (size_t c = 0; const double expected : authority.row(index)) {
    const double value = other.values.at(c++);
    squared_gap += (value - expected) * (value - expected);
    squared_norm += value * value;
  }
  const RowBudget& budget = authority.budgets[index];
  const RowBudget given = GradientRule(problem, rounding)
                              .budget(problem, row.output, std::ssize(other.values),
                                      std::sqrt(squared_norm), other.stats);
  const double apart =
      std::abs(given.rounding - budget.rounding) + std::abs(given.drift - budget.drift);
  values = std::max(values, share_of(std::sqrt(squared_gap), budget.rounding));
  budgets = std::max(budgets, share_of(apart, budget.rounding));
}

}  // namespace attndiff
