#include "harness/operators/sparse/logit_check.hpp"

#include <fmt/format.h>

#include "harness/operators/sparse/place_text.hpp"
#include "harness/worker/arena.hpp"
#include "oracles/sparse/indexer_oracle.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {
namespace {

std::string value_text(float logit) {
  return bits_of(logit) == kPoison * 0x10001U ? "was never written"
                                              : fmt::format("is {:.7g}", logit);
}

LogitFindings check_query(const SparseProblem& problem, Rounding rounding,
                          const SampledQuery& sample) {
  const SparseQuery& query = problem.queries.at(sample.token);
  const TrueLogits truth = indexer_oracle(problem, query, rounding);
  if (sample.values.size() != truth.logits.size())
    throw std::runtime_error("a worker sent back the wrong number of logits");
  ErrorTally errors;
  std::vector<int64_t> wrong;
  for (int64_t row = 0; row < query.rows; ++row) {
    const float logit = sample.values[row];
    const double error = std::isnan(logit) ? std::numeric_limits<double>::infinity()
                                           : std::abs(logit - truth.logits[row]);
    errors.squared_error += error * error;
    errors.squared_truth += truth.logits[row] * truth.logits[row];
    errors.budget_ratio = std::max(errors.budget_ratio, error / truth.budgets[row]);
    if (error > truth.budgets[row]) wrong.push_back(row);
  }
  errors.rows = 1;
  errors.drift_ratio = errors.budget_ratio;
  errors.worst_row_rel_l2 = errors.rel_l2();
  errors.worst_row = query.row();
  if (wrong.empty()) return {errors, {}};
  errors.over_budget.add(query.row());
  return {errors,
          fmt::format("in {}, {} over budget in {}; the first {}, and should be {:.7g}",
                      query_text(query),
                      counted(std::ssize(wrong), "logit") + (wrong.size() == 1 ? " is" : " are"),
                      rows_text(problem, wrong.front(), wrong.back()),
                      value_text(sample.values[wrong.front()]), truth.logits[wrong.front()])};
}

}  // namespace

LogitFindings check_logits(const SparseProblem& problem, Rounding rounding,
                           std::span<const SampledQuery> samples) {
  // The oracle shares a long query's rows between the threads by itself.
  constexpr int64_t kLongQueryRows = 4096;
  std::vector<LogitFindings> each(samples.size());
  const auto check = [&](int64_t i) { each[i] = check_query(problem, rounding, samples[i]); };
  if (problem.most_rows < kLongQueryRows) {
    parallel_for(std::ssize(samples), check);
  } else {
    for (int64_t i = 0; i < std::ssize(samples); ++i) check(i);
  }
  LogitFindings all;
  for (const LogitFindings& one : each) {
    all.errors.merge(one.errors);
    if (all.fault.empty()) all.fault = one.fault;
  }
  if (all.fault.empty()) return all;
  all.fault = fmt::format("the indexer is wrong for {} of {}; {}",
                          with_commas(all.errors.over_budget.count),
                          counted(all.errors.rows, "checked token"), all.fault);
  return all;
}

}  // namespace attndiff
