#include "harness/explain/output/expected_rows.hpp"

#include <algorithm>

#include "cases/layouts/memory_layout.hpp"
#include "oracles/dropout/kept_weights.hpp"
#include "oracles/nan_rule.hpp"

#include "cases/operator_type.hpp"

namespace attndiff::explain {
namespace {

void store_triples(const std::string& name, const std::vector<RowId>& rows,
                   SafetensorsWriter& file) {
  std::vector<int64_t> triples;
  for (const RowId& row : rows) triples.insert(triples.end(), {row.sequence, row.head, row.query});
  file.add(name, "I64", {std::ssize(rows), 3}, triples);
}

/// Each row's index in the first three dimensions of `out`. `other` is the problem, if it is not
/// the case's own but other contents in the same tensors.
std::vector<RowId> slots_of(std::vector<RowId> rows, const Case& c,
                            const Problem* other = nullptr) {
  if (operator_of(c).appends) return rows;
  const Problem own = problems_of(c).front();
  return slots_in(other != nullptr ? map_queries(*other, c, &own) : map_queries(own, c),
                  std::move(rows));
}

/// The error at which the script fails a row.
double limit_of(const RowBudget& budget, const Explanation& explanation) {
  return budget.rounding + (explanation.smallest.verdict == Verdict::drift ? 0 : budget.drift);
}

void store_output(const ExpectedRows& expected, const Recording& recording,
                  const Explanation& explanation, SafetensorsWriter& file) {
  const std::string name = kind_of(expected.output).name;
  const int64_t count = std::ssize(expected.rows);
  std::vector<double> budgets;
  for (const RowBudget& budget : expected.budgets) budgets.push_back(limit_of(budget, explanation));
  store_triples("rows." + name, expected.rows, file);
  store_triples("slots." + name, expected.slots, file);
  store_triples("padding." + name, expected.padding_slots, file);
  file.add("expected." + name, "F64", {count, expected.channels}, expected.values);
  file.add("budget." + name, "F64", {count}, budgets);
  if (!recording.twin) return;
  const auto place = [](const RowId& row) {
    return std::tuple(row.output, row.sequence, row.head, row.query);
  };
  std::vector<RowId> fixed = recording.twin->fixed_rows;
  std::ranges::sort(fixed, {}, place);
  std::vector<RowId> slots;
  for (int64_t i = 0; i < count; ++i) {
    if (std::ranges::binary_search(fixed, place(expected.rows[i]), {}, place))
      slots.push_back(expected.slots[i]);
  }
  store_triples("twin.own_slots." + name, slots, file);
  store_triples("twin.slots." + name, slots, file);
}

void store_wrong_rows(const Sample& sample, SafetensorsWriter& file) {
  std::vector<RowId> rows;
  std::vector<float> values;
  for (size_t i = 0; i < sample.rows.size(); ++i) {
    if (!sample.is_wrong(i)) continue;
    rows.push_back(sample.rows[i]);
    values.insert(values.end(), sample.output(i).begin(), sample.output(i).end());
  }
  store_triples("observed.rows", rows, file);
  file.add("observed.out", "F32", {std::ssize(rows), sample.problem.v_head_dim}, values);
}

}  // namespace

void store_expected_rows(const Recording& recording, const Explanation& explanation,
                         SafetensorsWriter& file) {
  for (const ExpectedRows& expected : recording.outputs) {
    if (!recording.bad_output) store_output(expected, recording, explanation, file);
  }
  if (!recording.problem || recording.rows.empty()) return;
  const Problem& problem = *recording.problem;
  // No values follow from a mask that is wrong, or that a crash has kept from being read.
  if (problem.dropout > 0 && (recording.kept.empty() || recording.bad_output)) return;
  std::vector<RowId> rows = recording.rows;
  std::erase_if(rows, [&](const RowId& row) { return nan_rule(problem, row) == NanRule::allowed; });
  Truth truth = eigen_oracle(problem, rows, inputs_under(problem, recording.kept));
  std::vector<double> budgets;
  std::vector<double> lse;
  std::vector<double> lse_budgets;
  for (size_t i = 0; i < rows.size(); ++i) {
    const RowBudget budget = row_budget(problem, truth.stats[i], recording.method);
    budgets.push_back(limit_of(budget, explanation));
    lse.push_back(truth.stats[i].log_sum_exp);
    lse_budgets.push_back(budget.lse);
    if (nan_rule(problem, rows[i]) == NanRule::required)
      truth.outputs[(i + 1) * truth.channels - 1] = std::numeric_limits<double>::quiet_NaN();
  }
  const int64_t count = std::ssize(rows);
  store_triples("rows", rows, file);
  store_triples("slots", slots_of(rows, recording.axes, recording.earlier ? &problem : nullptr),
                file);
  file.add("expected.out", "F64", {count, truth.channels}, truth.outputs);
  file.add("budget.out", "F64", {count}, budgets);
  if (recording.axes.lse && !problem.nan) {
    file.add("expected.lse", "F64", {count}, lse);
    file.add("budget.lse", "F64", {count}, lse_budgets);
  }
  if (explanation.wrong_output) store_wrong_rows(explanation.wrong_output->worst(), file);
  if (!recording.twin) return;
  store_triples("twin.own_slots", slots_of(recording.twin->fixed_rows, recording.axes), file);
  store_triples("twin.slots", slots_of(recording.twin->fixed_rows, recording.twin_axes), file);
}

}  // namespace attndiff::explain
