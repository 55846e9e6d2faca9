#include "harness/judge/speed/cost_cliffs.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "cases/axis.hpp"
#include "cases/operator_type.hpp"
#include "cases/problem.hpp"

namespace attndiff {
namespace {

constexpr size_t kMostValuesTried = 256;

Work work_of(const Case& c) {
  const OperatorType& type = operator_of(c);
  return type.work != nullptr ? type.work(c) : Work{type.cost(c), 1, 1};
}

double growth_from(const Work& before, const Work& after) {
  double growth = 1;
  for (size_t i = 0; i < after.size(); ++i) growth = std::max(growth, after[i] / before[i]);
  return growth;
}

}  // namespace

void CostHistory::add(const Case& c, double seconds) {
  if (newer_.seconds_by_id.size() == kLeastKept) older_ = std::exchange(newer_, {});
  newer_.seconds_by_id[case_id(c)] = seconds;
  for (const Axis& axis : axis_table()) {
    if (axis.is_timed) newer_.values_by_axis[&axis].insert(axis.value_in(c));
  }
}

std::optional<double> CostHistory::seconds_of(uint64_t id) const {
  for (const Generation* generation : {&newer_, &older_}) {
    const auto known = generation->seconds_by_id.find(id);
    if (known != generation->seconds_by_id.end()) return known->second;
  }
  return std::nullopt;
}

std::vector<int64_t> CostHistory::nearest_values(const Axis& axis, int64_t own) const {
  std::vector<int64_t> values;
  for (const Generation* generation : {&newer_, &older_}) {
    if (generation->values_by_axis.empty()) continue;
    const std::set<int64_t>& seen = generation->values_by_axis.at(&axis);
    auto above = seen.upper_bound(own);
    auto below = seen.lower_bound(own);
    for (size_t i = 0; i < kMostValuesTried; ++i) {
      if (above != seen.end()) values.push_back(*above++);
      if (below != seen.begin()) values.push_back(*--below);
    }
  }
  std::ranges::sort(values, {},
                    [&](int64_t value) { return std::pair(std::abs(value - own), value); });
  values.erase(std::ranges::unique(values).begin(), values.end());
  values.resize(std::min(values.size(), kMostValuesTried));
  return values;
}

std::vector<Yardstick> CostHistory::exceeded_by(const Case& c, double seconds) const {
  std::vector<Yardstick> exceeded;
  if (seconds < kLeastSlowSeconds) return exceeded;
  const uint64_t own_id = case_id(c);
  const Work own_work = work_of(c);
  for (const Axis& axis : axis_table()) {
    if (!axis.is_timed) continue;
    for (const int64_t value : nearest_values(axis, axis.value_in(c))) {
      Case other = c;
      axis.set_in(other, value);
      const uint64_t id = case_id(other);
      const std::optional<double> known = seconds_of(id);
      if (!known || id == own_id) continue;
      const Yardstick yardstick{normalised(other), *known, growth_from(work_of(other), own_work)};
      if (yardstick.is_exceeded_by(seconds)) exceeded.push_back(yardstick);
      break;
    }
  }
  return exceeded;
}

}  // namespace attndiff
