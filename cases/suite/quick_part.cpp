#include <algorithm>

#include "cases/sparse/sparse_case.hpp"
#include "cases/suite/expand.hpp"

namespace attndiff {
namespace {

// Costs count multiply-adds of a HIP kernel run on the host, the slowest thing that a quick run
// does.
constexpr double kMostForOneCase = 0x1p27;
constexpr double kMostInAll = 0x1p30;
constexpr double kLeastForOneCase = 0x1p22;
constexpr int64_t kKeysInTile = 64;
constexpr double kUnusedElementCost = 16;

double cost_of(const Case& c) {
  if (is_sparse(c)) return kLeastForOneCase + sparse_cost(c);
  const bool cached = holds(c.op, Operator::cached_attention);
  // A tile of queries costs as much when it holds one, so decodes count as 16 rows a KV head.
  const int64_t queries = cached ? std::max(c.kv_len, c.prompt_window) : query_length(c);
  const double rows = std::max(static_cast<double>(queries * heads_on_rank(c)),
                               16.0 * static_cast<double>(kv_heads_on_rank(c)));
  const int64_t keys = c.window == kUnset || c.causal == 0 || c.q_len == 1
                           ? c.kv_len
                           : std::min(c.kv_len, c.window + 64);
  // Each step on a cache is judged after those before it are run again.
  const int64_t calls = cached ? 2 + c.chunks + c.decodes : 1;
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  // Gaps and idle pages are poisoned and checked like the rest.
  const double unused =
      real(kv_heads_on_rank(c)) * (real(c.first_page * c.page_size) * real(c.head_dim) +
                                   real(c.batch * c.kv_len) * real(c.row_gap));
  return kLeastForOneCase + kUnusedElementCost * unused +
         rows * real(calls * c.batch) * real(std::max(keys, kKeysInTile) * c.head_dim);
}

}  // namespace

std::vector<Case> quick_part(const std::vector<Case>& cases) {
  // Taking problems in the order of their hashes spreads the choice over every axis and matrix.
  std::vector<std::pair<uint64_t, size_t>> candidates;
  for (size_t i = 0; i < cases.size(); ++i) {
    if (cost_of(cases[i]) <= kMostForOneCase) candidates.emplace_back(problem_id(cases[i]), i);
  }
  std::ranges::sort(candidates);
  std::vector<size_t> chosen;
  double spent = 0;
  for (const auto& [problem, index] : candidates) {
    spent += cost_of(cases[index]);
    if (spent > kMostInAll) break;
    chosen.push_back(index);
  }
  std::ranges::sort(chosen);
  std::vector<Case> part;
  part.reserve(chosen.size());
  for (const size_t index : chosen) part.push_back(cases[index]);
  return part;
}

}  // namespace attndiff
