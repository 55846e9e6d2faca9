#include "harness/operators/attention_backward/expected_gradients.hpp"

#include "cases/attention_backward/backward_case.hpp"
#include "cases/attention_backward/gradient_rows.hpp"

namespace attndiff {
namespace {

std::vector<RowId> padding_slots_in(const TokenMap& tokens, int64_t heads) {
  std::vector<RowId> slots;
  for (const TokenRun& run : tokens.runs) {
    for (int64_t i = 0; run.sequence >= kFillerSequence && i < heads * run.count; ++i)
      slots.push_back({run.outer, i / run.count, run.slot + i % run.count});
  }
  return slots;
}

}  // namespace

std::vector<ExpectedRows> expected_gradients(const Case& c, const Problem& problem,
                                             std::span<const RowId> rows,
                                             const GradientTruth& truth) {
  const Problem own = backward_problem(c);
  std::vector<ExpectedRows> outputs;
  for (const GradientRows& gradient : gradients_of(problem)) {
    ExpectedRows expected{.output = gradient.output,
                          .channels = gradient.channels,
                          .promise_to_zero = kZeroedPromise};
    for (size_t i = 0; i < rows.size(); ++i) {
      if (rows[i].output != gradient.output) continue;
      expected.rows.push_back(rows[i]);
      expected.values.insert(expected.values.end(), truth.row(i).begin(), truth.row(i).end());
      expected.budgets.push_back(truth.budgets[i]);
    }
    if (kind_of(gradient.output).may_sum_sequences) {
      expected.slots = expected.rows;
    } else {
      const TokenMap tokens =
          goes_by_key(gradient.output) ? map_keys(problem, c, &own) : map_queries(problem, c, &own);
      expected.slots = slots_in(tokens, expected.rows);
      expected.padding_slots = padding_slots_in(tokens, gradient.heads);
    }
    outputs.push_back(std::move(expected));
  }
  return outputs;
}

}  // namespace attndiff
