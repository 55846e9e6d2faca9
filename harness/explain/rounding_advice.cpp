#include "harness/explain/rounding_advice.hpp"

#include <algorithm>

namespace attndiff::explain {
namespace {

/// Stops at the first row that is over budget.
double ratio_with(std::span<const Specimen> specimens, const std::vector<std::string>& names) {
  double worst = 0;
  for (const Specimen& specimen : specimens) {
    // A declaration's terms go by the dtype, so it is held to one.
    if (specimen.axes().dtype != specimens.back().axes().dtype) continue;
    for (const Sample& sample : specimen.samples) {
      Method method = sample.method;
      for (const std::string& name : names) method.rounding.declare(name);
      for (size_t i = 0; i < sample.rows.size(); ++i) {
        if (!sample.is_wrong(i)) continue;
        const RowStats& stats = sample.truth.stats[i];
        const RowBudget budget = row_budget(sample.problem, stats, method);
        // Declarations only widen a budget, so this keeps a lost NaN wrong.
        worst = std::max(worst, sample.output_ratios[i] *
                                    allowance(sample.problem, stats, sample.method) /
                                    (budget.rounding + budget.drift));
        if (sample.axes.lse != 0)
          worst = std::max(worst, lse_ratio(sample.lse(i), stats.log_sum_exp, budget.lse));
        if (worst > 1) return worst;
      }
    }
  }
  return worst;
}

}  // namespace

std::vector<RoundingAdvice> advise_on_rounding(std::span<const Specimen> specimens) {
  std::vector<RoundingAdvice> advice;
  if (specimens.empty()) return advice;
  const auto consider = [&](const std::vector<std::string>& names) {
    if (const double ratio = ratio_with(specimens, names); ratio <= 1)
      advice.push_back({names, ratio});
  };
  const std::vector<std::string>& all = declaration_names();
  for (const std::string& name : all) consider({name});
  if (advice.empty()) {
    for (size_t i = 0; i < all.size(); ++i) {
      for (size_t j = i + 1; j < all.size(); ++j) consider({all[i], all[j]});
    }
  }
  std::ranges::stable_sort(advice, std::greater(), &RoundingAdvice::budget_ratio);
  return advice;
}

}  // namespace attndiff::explain
