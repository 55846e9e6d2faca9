#include "oracles/telescope_oracle.hpp"

#include <algorithm>
#include <cmath>

#include "cases/inputs/telescope.hpp"

namespace attndiff {
namespace {

/// The visible keys of one class. They share a score, and their values sum to rise(from, to).
struct ClassSum {
  double count;
  double score;
  uint64_t from;
  uint64_t to;
};

ClassSum class_sum(const Problem& problem, const RowId& row, KeyRange keys, bool sought) {
  const InputSpec& spec = problem.inputs;
  const int64_t kv_head = row.head / problem.group();
  const int64_t key_class =
      telescope_sought(spec, row.sequence, row.head, row.query) ^ (sought ? 0 : 1);
  // Each whole pair holds one key of the class. A pair that the range cuts may not.
  const auto pairs_before = [&](int64_t key) {
    const bool cut_after_ours =
        key % 2 == 1 && telescope_class(spec, row.sequence, kv_head, key - 1) == key_class;
    return key / 2 + (cut_after_ours ? 1 : 0);
  };
  const int64_t first_pair = pairs_before(keys.first);
  const int64_t end_pair = pairs_before(keys.end);
  return {static_cast<double>(end_pair - first_pair),
          problem.capped(problem.scale * telescope_dot(spec, sought)),
          telescope_level_key(spec, row.sequence, kv_head, key_class, first_pair - 1),
          telescope_level_key(spec, row.sequence, kv_head, key_class, end_pair - 1)};
}

}  // namespace

RowStats telescope_oracle(const Problem& problem, const RowId& row, std::span<double> output) {
  const KeyRange keys = problem.keys_of(row);
  RowStats stats;
  if (keys.count() == 0) {
    std::ranges::fill(output, 0);
    stats.log_sum_exp = problem.sink_of(row.head);
    return stats;
  }
  const ClassSum sought = class_sum(problem, row, keys, true);
  const ClassSum other = class_sum(problem, row, keys, false);

  const double sink = problem.sink_of(row.head);
  const double max_score = sought.count > 0 ? sought.score : other.score;
  const double top = std::max(max_score, sink);
  // Relative to the largest score, so that means over the keys survive a sink that dwarfs them.
  const double sought_weight = sought.count > 0 ? 1 : 0;
  const double other_weight = std::exp(other.score - max_score);
  const double weights = sought_weight * sought.count + other_weight * other.count;
  const double total = weights * std::exp(max_score - top) + std::exp(sink - top);
  stats.max_weight = std::exp(max_score - top) / total;

  double squares = 0;
  for (int32_t c = 0; c < problem.inputs.v_head_dim; ++c) {
    output[c] = stats.max_weight * (sought_weight * telescope_rise(sought.from, sought.to, c) +
                                    other_weight * telescope_rise(other.from, other.to, c));
    squares += output[c] * output[c];
  }

  const double lambda = telescope_lambda(problem.inputs);
  const int64_t half = problem.head_dim / 2;
  stats.visible_keys = keys.count();
  stats.output_norm = std::sqrt(squares);
  stats.sink_share = std::exp(sink - top) / total;
  stats.log_sum_exp = top + std::log(total);
  stats.query_norm =
      problem.inputs.gain * std::sqrt(static_cast<double>(half) * (1 + lambda * lambda));
  stats.query_max = problem.inputs.gain * std::abs(lambda);
  stats.mean_key_norm = std::sqrt(static_cast<double>(problem.head_dim));
  stats.mean_abs_score = (sought_weight * sought.count * std::abs(sought.score) +
                          other_weight * other.count * std::abs(other.score)) /
                         weights;
  return stats;
}

}  // namespace attndiff
