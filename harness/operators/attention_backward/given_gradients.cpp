#include "harness/operators/attention_backward/given_gradients.hpp"

#include <algorithm>
#include <cmath>

#include "cases/attention_backward/gradient_rows.hpp"
#include "oracles/attention_backward/gradient_oracle.hpp"
#include "oracles/attention_backward/gradient_sample.hpp"

namespace attndiff {

GivenFindings judge_given_gradients(const GivenOutputs& given) {
  const std::vector<RowId> rows = share_of_gradients(given.problem, given.forward_rows);
  const GradientTruth truth = gradient_oracle(given.problem, given.rounding, rows, given.inputs);
  GivenFindings found;
  for (const GradientRows& gradient : gradients_of(given.problem)) {
    std::vector<float> actual(gradient.channels);
    for (int64_t number = 0; number < gradient.count(); ++number) {
      const RowId row = gradient.row_at(number);
      given.read_row(row, actual);
      if (!std::ranges::all_of(actual, [](float value) { return std::isfinite(value); }))
        found.not_finite.add(row);
    }
    ErrorTally errors;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (rows[i].output != gradient.output) continue;
      given.read_row(rows[i], actual);
      truth.judge(i, rows[i], actual, errors);
    }
    found.judged.rows += gradient.count();
    found.judged.errors.merge(errors);
    found.judged.outputs.push_back({gradient.output, errors});
  }
  return found;
}

}  // namespace attndiff
