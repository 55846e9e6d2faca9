#include "harness/selftest/common_rules.hpp"

#include <algorithm>
#include <cmath>

#include "harness/selftest/naive_attention.hpp"
#include "oracles/nan_rule.hpp"
#include "oracles/row_sample.hpp"
#include "oracles/softmax/eigen_oracle.hpp"

namespace attndiff::selftest {

RuleAlarms apply_common_rules(std::span<const float> actual, std::span<const double> truth,
                              std::span<const float> naive) {
  constexpr double kTolerance = 1e-2;  // both absolute and relative
  constexpr double kMostRelativeL2 = 0.022;
  bool all_close = true;
  double squared_error = 0;
  double squared_truth = 0;
  double worst = 0;
  double worst_naive = 0;
  for (size_t i = 0; i < truth.size(); ++i) {
    if (std::isnan(actual[i]) != std::isnan(truth[i])) return {true, true, true};
    if (std::isnan(truth[i])) continue;
    const double error = std::abs(actual[i] - truth[i]);
    all_close = all_close && error <= kTolerance * (1 + std::abs(truth[i]));
    squared_error += error * error;
    squared_truth += truth[i] * truth[i];
    worst = std::max(worst, error);
    worst_naive = std::max(worst_naive, std::abs(naive[i] - truth[i]));
  }
  return {!all_close, std::sqrt(squared_error) > kMostRelativeL2 * std::sqrt(squared_truth),
          worst > 2 * worst_naive};
}

std::optional<RuleAlarms> try_common_rules(const Case& c, Implementation& implementation) {
  constexpr int64_t kMostRows = 256;
  std::vector<float> actual;
  std::vector<double> truth;
  std::vector<float> naive;
  const std::vector<Problem> problems = problems_of(c);
  for (int64_t index = 0; index < std::ssize(problems); ++index) {
    const Problem& problem = problems[index];
    if (problem.row_count() == 0) continue;
    const std::vector<RowId> rows = sample_rows(problem, kMostRows);
    RunReply reply;
    try {
      reply = implementation.run({case_text(c), index, rows});
    } catch (const WorkerLost&) {
      return std::nullopt;
    }
    if (reply.status != RunStatus::done) return std::nullopt;
    const Truth exact = eigen_oracle(problem, rows);
    const std::vector<float> eager = naive_attention(problem, rows);
    const auto channels = static_cast<size_t>(problem.v_head_dim);
    const size_t width = channels + (c.lse ? 1 : 0);
    for (size_t row = 0; row < rows.size(); ++row) {
      const NanRule rule = nan_rule(problem, rows[row]);
      for (size_t i = 0; i < channels && rule != NanRule::allowed; ++i) {
        actual.push_back(reply.values.at(row * width + i));
        truth.push_back(rule == NanRule::required ? NAN : exact.output(row)[i]);
        naive.push_back(eager[row * channels + i]);
      }
    }
  }
  return apply_common_rules(actual, truth, naive);
}

}  // namespace attndiff::selftest
