#include <algorithm>

#include "cases/suite/case_cost.hpp"
#include "cases/suite/expand.hpp"

namespace attndiff {
namespace {

// Costs count multiply-adds of a HIP kernel run on the host, the slowest thing that a quick run
// does.
constexpr double kMostForOneCase = 0x1p27;
constexpr double kMostInAll = 0x1p30;

}  // namespace

CaseList quick_part(const CaseList& cases) {
  // Taking problems in the order of their hashes spreads the choice over every axis and matrix.
  std::vector<std::pair<uint64_t, size_t>> candidates;
  for (size_t i = 0; i < cases.size(); ++i) {
    if (estimated_cost(cases[i]) <= kMostForOneCase)
      candidates.emplace_back(problem_id(cases[i]), i);
  }
  std::ranges::sort(candidates);
  std::vector<size_t> chosen;
  double spent = 0;
  for (const auto& [problem, index] : candidates) {
    spent += estimated_cost(cases[index]);
    if (spent > kMostInAll) break;
    chosen.push_back(index);
  }
  std::ranges::sort(chosen);
  CaseList part;
  for (const size_t index : chosen) part.push_back(cases[index]);
  return part;
}

}  // namespace attndiff
