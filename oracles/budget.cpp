#include "oracles/budget.hpp"

#include "oracles/budget_terms.hpp"

namespace attndiff {

RowBudget row_budget(const Problem& problem, const RowStats& row, const Method& method) {
  return summed_budget(problem, row, method);
}

}  // namespace attndiff
