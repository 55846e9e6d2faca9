#include "reports/store/result_index.hpp"

#include <algorithm>

namespace attndiff {

ResultIndex::ResultIndex(const std::vector<Result>& results) {
  for (const Result& result : results)
    by_implementation_[result.implementation][case_id(result.axes)] = &result;
}

const Result* ResultIndex::find(const std::string& implementation, const Case& c) const {
  const auto own = by_implementation_.find(implementation);
  if (own == by_implementation_.end()) return nullptr;
  const auto found = own->second.find(case_id(c));
  return found == own->second.end() ? nullptr : found->second;
}

std::vector<const Result*> ResultIndex::probed(const SearchRecord& search, int64_t value) const {
  std::vector<const Result*> results;
  Case c = search.axes;
  search.axis->set_in(c, value);
  for (const Generator inputs : search.inputs) {
    c.inputs = inputs;
    if (const Result* result = find(search.implementation, c)) results.push_back(result);
  }
  return results;
}

const Result* ResultIndex::deciding(const SearchRecord& search, int64_t value) const {
  const std::vector<const Result*> results = probed(search, value);
  for (const Probe& probe : probes_in(search.probes, {value, value})) {
    const auto found = std::ranges::find(results, probe.verdict, &Result::verdict);
    if (found != results.end()) return *found;
  }
  return results.empty() ? nullptr : *std::ranges::max_element(results, {}, &Result::verdict);
}

}  // namespace attndiff
