#include "reports/store/search_record.hpp"

#include <algorithm>

#include "cases/text.hpp"

namespace attndiff {

int64_t SearchRecord::tested_probes() const {
  return std::ranges::count_if(probes, [](const Probe& probe) { return is_tested(probe.verdict); });
}

Case SearchRecord::case_at(int64_t value) const {
  Case c = axes;
  axis->set_in(c, value);
  return c;
}

std::vector<std::string> input_names(const SearchRecord& search) {
  std::vector<std::string> names;
  names.reserve(search.inputs.size());
  for (const Generator input : search.inputs)
    names.push_back(value_text(axis_named("inputs"), axis_value(input)));
  return names;
}

std::string search_case_text(const SearchRecord& search) {
  Case shown = search.case_at(search.axis->usual());
  shown.inputs = Case{}.inputs;
  std::string axes = case_text(shown);
  if (shown.activations != kUnset) return axes;
  return axes + (axes.empty() ? "inputs=" : " inputs=") + join(input_names(search), ",");
}

}  // namespace attndiff
