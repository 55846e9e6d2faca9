#include "reports/bit_equality.hpp"

namespace attndiff {

std::vector<BitEquality::Comparison> BitEquality::add(const Result& result) {
  if (!result.measured) return {};
  if (const uint64_t problem = problem_id(result.axes); problem != problem_) {
    problem_ = problem;
    first_.clear();
    by_case_.clear();
  }
  const Output output{result.axes, result.implementation, result.measured->output_hash};
  std::vector<Comparison> comparisons;
  const auto compare = [&](Variation variation, const Output& other) {
    const bool equal = other.hash == output.hash;
    comparisons.push_back({variation, other, equal});
    Count& count = counts_[{variation, output.implementation, other.implementation}];
    count.equal += equal ? 1 : 0;
    ++count.compared;
  };
  const auto compare_with_first = [&](Variation variation, uint64_t what_stays_fixed) {
    const auto [first, is_new] =
        first_.try_emplace({variation, output.implementation, what_stays_fixed}, output);
    if (!is_new) compare(variation, first->second);
  };

  Case unsplit = result.axes;
  unsplit.splits = kUnset;
  compare_with_first(Variation::splits, case_id(unsplit));
  compare_with_first(Variation::layouts, result.axes.splits);
  const uint64_t id = case_id(result.axes);
  for (auto [other, end] = by_case_.equal_range(id); other != end; ++other) {
    compare(Variation::implementations, other->second);
  }
  by_case_.emplace(id, output);
  return comparisons;
}

}  // namespace attndiff
