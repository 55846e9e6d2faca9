#include "cases/suite/case_cost.hpp"

#include <algorithm>

#include "cases/sparse/sparse_case.hpp"

namespace attndiff {
namespace {

constexpr double kLeastForOneCase = 0x1p22;
constexpr int64_t kKeysInTile = 64;
constexpr double kUnusedElementCost = 16;

}  // namespace

double estimated_cost(const Case& c) {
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

double estimated_gpu_cost(double cost) {
  // At 2^40 a second: 4 ms of launches and copies, and up to 60 ms for the Eigen oracle's rows.
  constexpr double kFixed = 0x1p32;
  constexpr double kMostForOracle = 0x1p29;
  constexpr double kOracleSlowness = 128;
  return kFixed + kOracleSlowness * std::min(cost, kMostForOracle) + cost;
}

}  // namespace attndiff
