#include "cases/suite/shard_part.hpp"

#include <algorithm>
#include <utility>

#include "cases/suite/case_cost.hpp"

namespace attndiff {
namespace {

/// One problem at every batch size, since the promise `batches` relates those.
uint64_t family_id(Case c) {
  if (c.sequences != SequenceList::none) return problem_id(c);
  c.batch = 1;
  c.lengths = Lengths::equal;
  return problem_id(c);
}

/// Both are balanced, since the split may not depend on the machine.
struct ShardLoad {
  int64_t on_host = 0;
  int64_t on_gpu = 0;

  ShardLoad operator+(const ShardLoad& other) const {
    return {on_host + other.on_host, on_gpu + other.on_gpu};
  }
  /// The shard with the least overlap is that whose squared loads `other` raises least.
  int64_t overlap(const ShardLoad& other) const {
    return on_host * other.on_host + on_gpu * other.on_gpu;
  }
};

struct Family {
  uint64_t id;
  ShardLoad load;
};

/// An estimate is exact below the cap, however a compiler fuses its arithmetic.
ShardLoad load_of(const Case& c) {
  const int64_t cost = static_cast<int64_t>(std::min(estimated_cost(c), 0x1p50)) >> 20;
  return {cost, static_cast<int64_t>(estimated_gpu_cost(static_cast<double>(cost << 20))) >> 20};
}

/// Each load as a share of its total, so that the two kinds can be compared. The dearest is first.
std::vector<Family> families_of(const CaseList& cases) {
  std::vector<Family> families;
  families.reserve(cases.size());
  ShardLoad total;
  for (const Case& c : cases) {
    families.push_back({family_id(c), load_of(c)});
    total = total + families.back().load;
  }
  std::ranges::sort(families, {}, &Family::id);
  size_t kept = 0;
  for (const Family& family : families) {
    if (kept > 0 && families[kept - 1].id == family.id) {
      families[kept - 1].load = families[kept - 1].load + family.load;
    } else {
      families[kept++] = family;
    }
  }
  families.resize(kept);
  const auto share = [](int64_t part, int64_t whole) {
    return 1 +
           static_cast<int64_t>(static_cast<double>(part) / static_cast<double>(whole) * 0x1p30);
  };
  for (auto& [id, load] : families)
    load = {share(load.on_host, total.on_host), share(load.on_gpu, total.on_gpu)};
  std::ranges::sort(families, std::greater(), [](const Family& family) {
    return std::pair(family.load.on_host + family.load.on_gpu, family.id);
  });
  return families;
}

}  // namespace

CaseList shard_part(const CaseList& cases, int64_t index, int64_t count) {
  const std::vector<Family> families = families_of(cases);
  std::vector<ShardLoad> loads(std::min(count, std::ssize(families)));
  std::vector<uint64_t> chosen;
  for (const Family& family : families) {
    const auto lightest = std::ranges::min_element(
        loads, {}, [&](const ShardLoad& load) { return load.overlap(family.load); });
    *lightest = *lightest + family.load;
    if (lightest - loads.begin() == index - 1) chosen.push_back(family.id);
  }
  std::ranges::sort(chosen);
  CaseList part;
  for (const Case& c : cases) {
    if (std::ranges::binary_search(chosen, family_id(c))) part.push_back(c);
  }
  return part;
}

}  // namespace attndiff
