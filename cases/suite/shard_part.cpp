#include "cases/suite/shard_part.hpp"

#include <algorithm>
#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "cases/suite/case_cost.hpp"

namespace attndiff {
namespace {

/// One problem at every batch size, since the promise `batches` relates those.
uint64_t family_id(Case c) {
  c.batch = 1;
  c.lengths = static_cast<int64_t>(Lengths::equal);
  return problem_id(c);
}

/// An estimate is exact below the cap, however a compiler fuses its arithmetic.
int64_t whole_cost(const Case& c) {
  return static_cast<int64_t>(std::min(estimated_cost(c), 0x1p50)) >> 20;
}

}  // namespace

std::vector<Case> shard_part(const std::vector<Case>& cases, int64_t index, int64_t count) {
  std::unordered_map<uint64_t, int64_t> cost_by_family;
  for (const Case& c : cases) cost_by_family[family_id(c)] += whole_cost(c);
  std::vector<std::pair<int64_t, uint64_t>> families;
  families.reserve(cost_by_family.size());
  for (const auto& [family, cost] : cost_by_family) families.emplace_back(cost, family);
  std::ranges::sort(families, std::greater());

  // The dearest family that is left goes to the shard with the least so far.
  using Load = std::pair<int64_t, int64_t>;  // a cost, and its shard
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (int64_t shard = 1; shard <= std::min(count, std::ssize(families)); ++shard)
    loads.emplace(0, shard);
  std::unordered_set<uint64_t> chosen;
  for (const auto& [cost, family] : families) {
    const auto [load, shard] = loads.top();
    loads.pop();
    loads.emplace(load + cost, shard);
    if (shard == index) chosen.insert(family);
  }
  std::vector<Case> part;
  for (const Case& c : cases) {
    if (chosen.contains(family_id(c))) part.push_back(c);
  }
  return part;
}

}  // namespace attndiff
