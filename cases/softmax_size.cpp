#include "cases/softmax_size.hpp"

#include <algorithm>

#include "cases/layouts/strides.hpp"

namespace attndiff {

double softmax_cost(const Case& c, int64_t queries, int64_t calls) {
  constexpr int64_t kKeysInTile = 64;
  constexpr double kUnusedElementCost = 16;
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  // A tile of queries costs as much when it holds one, so decodes count as 16 rows a KV head.
  const double rows = std::max(real(queries * heads_on_rank(c)), 16 * real(kv_heads_on_rank(c)));
  const int64_t keys = c.window == kUnset || !c.causal || c.q_len == 1
                           ? c.kv_len
                           : std::min(c.kv_len, c.window + kKeysInTile);
  // Gaps and idle pages are poisoned and checked like the rest.
  const double unused =
      real(kv_heads_on_rank(c)) * (real(c.first_page * c.page_size) * real(c.head_dim) +
                                   real(c.batch * c.kv_len) * real(most_gap_of_row(c)));
  return kUnusedElementCost * unused +
         rows * real(calls * c.batch) * real(std::max(keys, kKeysInTile) * c.head_dim);
}

double dropout_cost_factor(const Case& c) {
  constexpr double kOwnCalls = 5;
  constexpr int64_t kMasksRead = 3;
  const int64_t calls = kMasksRead * (c.kv_len / value_head_dim(c) + 1);
  return c.dropout > 0 ? 1 + static_cast<double>(calls) / kOwnCalls : 1;
}

Work softmax_work(const Case& c) {
  const std::vector<Problem> calls = problems_of(c);
  const Problem problem = calls.empty() ? softmax_problem(normalised(c)) : calls.back();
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

NaiveElements softmax_elements(const Case& c, int64_t queries) {
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const double query_slots = real(queries + c.padding);
  const double key_slots = real(std::max<int64_t>(c.prompt_window - c.kv_len, 0) +
                                final_key_count(c) + c.padding + 2 * c.page_size);
  const double rows = real(c.batch) * (query_slots + key_slots) + real(c.first_page * c.page_size);
  const double heads = real(heads_on_rank(c));
  const double channels = real(c.head_dim + value_head_dim(c) + 2 * most_gap_of_row(c));
  return {real(c.batch) * heads * query_slots * key_slots, rows * heads * channels};
}

}  // namespace attndiff
