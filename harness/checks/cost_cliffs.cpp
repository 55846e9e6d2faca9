#include "harness/checks/cost_cliffs.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "cases/axis.hpp"
#include "cases/problem.hpp"
#include "cases/sparse/sparse_case.hpp"

namespace attndiff {
namespace {

/// The others change the time by design, as `splits` does, or only place a case in more memory.
constexpr std::array<std::string_view, 20> kCostAxes = {
    "kv_len",     "q_len", "batch",    "heads",  "kv_heads",  "tp",      "head_dim",
    "v_head_dim", "dtype", "kv_dtype", "causal", "window",    "chunk",   "mask",
    "softcap",    "alibi", "sinks",    "layout", "page_size", "misalign"};
constexpr size_t kMostValuesTried = 256;

const std::vector<int64_t Case::*>& cost_fields() {
  static const std::vector<int64_t Case::*> fields = [] {
    std::vector<int64_t Case::*> found;
    found.reserve(kCostAxes.size());
    for (const std::string_view name : kCostAxes) found.push_back(axis_named(name).field);
    return found;
  }();
  return fields;
}

/// What an implementation's time may be in proportion to: products if it skips no hidden key,
/// products if it skips them all, and values read.
using Work = std::array<double, 3>;

Work work_of(const Case& c) {
  if (is_sparse(c)) return {sparse_cost(c), static_cast<double>(c.kv_len), 1};
  // A case's times are those of its last call.
  const Problem problem = problems_of(c).back();
  const auto channels = static_cast<double>(problem.head_dim + problem.v_head_dim);
  // Matrix units take no fp32.
  const double product = channels * (problem.dtype == Format::fp32 ? 16 : 1);
  Work work{1, 1, 1};
  for (int64_t sequence = 0; sequence < std::ssize(problem.sequences); ++sequence) {
    const auto [q_len, kv_len] = problem.sequences[sequence];
    const double each_key = product * static_cast<double>(q_len * problem.heads);
    work[0] += each_key * static_cast<double>(kv_len);
    work[1] += each_key * static_cast<double>(problem.keys_of({sequence, 0, q_len / 2}).count());
    work[2] += channels * static_cast<double>(kv_len * problem.kv_heads);
  }
  return work;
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
  newer_.values_by_axis.resize(kCostAxes.size());
  for (size_t axis = 0; axis < kCostAxes.size(); ++axis)
    newer_.values_by_axis[axis].insert(c.*cost_fields()[axis]);
}

std::optional<double> CostHistory::seconds_of(uint64_t id) const {
  for (const Generation* generation : {&newer_, &older_}) {
    const auto known = generation->seconds_by_id.find(id);
    if (known != generation->seconds_by_id.end()) return known->second;
  }
  return std::nullopt;
}

std::vector<int64_t> CostHistory::nearest_values(size_t axis, int64_t own) const {
  std::vector<int64_t> values;
  for (const Generation* generation : {&newer_, &older_}) {
    if (generation->values_by_axis.empty()) continue;
    const std::set<int64_t>& seen = generation->values_by_axis[axis];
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
  for (size_t axis = 0; axis < kCostAxes.size(); ++axis) {
    const auto field = cost_fields()[axis];
    for (const int64_t value : nearest_values(axis, c.*field)) {
      Case other = c;
      other.*field = value;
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
