#include "harness/operators/softmax/agreement.hpp"

#include <cmath>

namespace attndiff {
namespace {

/// Two fp64 oracles may differ by this share of a budget.
constexpr double kAgreement = 1e-3;

}  // namespace

bool rows_agree(const Problem& problem, const Method& method, TrueRow authority, TrueRow other) {
  const RowBudget budget = row_budget(problem, authority.stats, method);
  const RowBudget other_budget = row_budget(problem, other.stats, method);
  double squares = 0;
  for (size_t c = 0; c < other.output.size(); ++c)
    squares += std::pow(other.output[c] - authority.output[c], 2);
  const double difference = std::sqrt(squares) + std::abs(other_budget.rounding - budget.rounding) +
                            std::abs(other_budget.drift - budget.drift);
  const double lse = authority.stats.log_sum_exp;
  const bool same_lse = other.stats.log_sum_exp == lse ||
                        std::abs(other.stats.log_sum_exp - lse) < 1e-9 * (1 + std::abs(lse));
  return difference <= kAgreement * budget.rounding && same_lse &&
         std::abs(other_budget.lse - budget.lse) <= kAgreement * budget.lse;
}

bool exceeds(double ratio, double other) {
  return !(ratio <= other + 2 * kAgreement * (1 + std::abs(other)));
}

bool is_no_worse(const ErrorTally& some, const ErrorTally& all) {
  return !exceeds(some.budget_ratio, all.budget_ratio) && !exceeds(some.lse_ratio, all.lse_ratio);
}

std::string row_text(const RowId& row) {
  return RowSpan{1, row, row}.place_text();
}

}  // namespace attndiff
