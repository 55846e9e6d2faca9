#include "harness/operators/softmax/agreement.hpp"

#include <cmath>

#include "oracles/screen/screened_row.hpp"

namespace attndiff {
namespace {

/// Of the channels and of the budgets.
double distance_between(TrueRow authority, const RowBudget& budget, TrueRow other,
                        const RowBudget& other_budget) {
  double squares = 0;
  for (size_t c = 0; c < other.output.size(); ++c)
    squares += std::pow(other.output[c] - authority.output[c], 2);
  return std::sqrt(squares) + std::abs(other_budget.rounding - budget.rounding) +
         std::abs(other_budget.drift - budget.drift);
}

}  // namespace

bool screen_agrees(const Problem& problem, const Method& method, TrueRow authority,
                   TrueRow screened) {
  const ScreenError own = screen_error(problem, authority.stats);
  if (std::isinf(own.output)) return true;
  const RowBudget budget = row_budget(problem, authority.stats, method);
  const RowBudget other_budget = row_budget(problem, screened.stats, method);
  // A row that the screen does not vouch for here may yet be cleared under a wider budget.
  const auto allowed = [](double own_error, double of_budget) {
    return is_vouched_for(own_error, of_budget) ? kScreenAccuracy * of_budget : 4 * own_error;
  };
  const double lse = authority.stats.log_sum_exp;
  const double lse_gap =
      screened.stats.log_sum_exp == lse ? 0 : std::abs(screened.stats.log_sum_exp - lse);
  return distance_between(authority, budget, screened, other_budget) <=
             allowed(own.output, budget.rounding) &&
         lse_gap + std::abs(other_budget.lse - budget.lse) <= allowed(own.lse, budget.lse);
}

bool rows_agree(const Problem& problem, const Method& method, TrueRow authority, TrueRow other) {
  const RowBudget budget = row_budget(problem, authority.stats, method);
  const RowBudget other_budget = row_budget(problem, other.stats, method);
  const double difference = distance_between(authority, budget, other, other_budget);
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
  const double slack = all.screened_rows > 0 ? kScreenAccuracy : 0;
  return !exceeds(some.budget_ratio, all.budget_ratio + slack) &&
         !exceeds(some.lse_ratio, all.lse_ratio + slack);
}

std::string row_text(const RowId& row) {
  return RowSpan{1, row, row}.place_text();
}

}  // namespace attndiff
