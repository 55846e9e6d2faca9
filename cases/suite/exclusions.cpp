#include "cases/suite/exclusions.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "cases/suite/case_filter.hpp"

namespace attndiff {

Exclusions::Exclusions(std::vector<Selection> exclusions) : exclusions_(std::move(exclusions)) {
  // The axis on which the exclusions differ most tells them apart best.
  std::map<const Axis*, std::set<int64_t>> starts;
  for (const Selection& exclusion : exclusions_) {
    for (const ValueSet& set : exclusion.axes) {
      for (const ValueSet::Range& range : set.ranges()) starts[&set.axis()].insert(range.first);
    }
  }
  for (size_t i = 0; i < exclusions_.size(); ++i) {
    if (exclusions_[i].axes.empty()) {
      without_axes_.push_back(i);
      continue;
    }
    const ValueSet& key = *std::ranges::max_element(
        exclusions_[i].axes, {}, [&](const ValueSet& set) { return starts[&set.axis()].size(); });
    for (const ValueSet::Range& range : key.ranges()) {
      const auto bits = std::bit_width(static_cast<uint64_t>(range.last - range.first));
      shelves_[{&key.axis(), static_cast<int>(bits)}].push_back({range.first, range.last, i});
    }
  }
  for (auto& [label, shelf] : shelves_) std::ranges::sort(shelf, {}, &Filed::first);
}

bool Exclusions::match(const Case& c, const Model* model) const {
  const auto matches = [&](size_t index) {
    const Selection& exclusion = exclusions_[index];
    const bool model_matches =
        exclusion.models.empty() ||
        (model != nullptr && std::ranges::count(exclusion.models, model->name, &Model::name) > 0);
    return model_matches && matches_all(exclusion.axes, c);
  };
  for (const auto& [label, shelf] : shelves_) {
    const auto [axis, bits] = label;
    for (const int64_t value : spellings_of(c, *axis)) {
      const int64_t earliest = value - ((int64_t{1} << bits) - 1);
      for (auto at = std::ranges::lower_bound(shelf, earliest, {}, &Filed::first);
           at != shelf.end() && at->first <= value; ++at) {
        if (value <= at->last && matches(at->exclusion)) return true;
      }
    }
  }
  return std::ranges::any_of(without_axes_, matches);
}

}  // namespace attndiff
