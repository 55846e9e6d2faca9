#pragma once

#include <algorithm>
#include <cmath>

#include "cases/inputs/telescope.hpp"
#include "oracles/problem_view.hpp"
#include "oracles/row_stats.hpp"

namespace attndiff {

/// One true row of a problem that has a closed form, channel by channel, on the host or a device.
class TelescopeRow {
 public:
  ATTNDIFF_HOST_DEVICE TelescopeRow(const ProblemView& problem, const RowId& row) {
    const KeyRange keys = problem.keys_of(row);
    const double sink = problem.sink_of(row.head);
    stats.log_sum_exp = sink;
    if (keys.count() == 0) return;
    sought_ = class_sum(problem, row, keys, true);
    other_ = class_sum(problem, row, keys, false);

    const double max_score = sought_.count > 0 ? sought_.score : other_.score;
    const double top = std::max(max_score, sink);
    // Relative to the largest score, so that means over the keys survive a sink that dwarfs them.
    sought_.weight = sought_.count > 0 ? 1 : 0;
    other_.weight = std::exp(other_.score - max_score);
    const double weights = sought_.weight * sought_.count + other_.weight * other_.count;
    const double total = weights * std::exp(max_score - top) + std::exp(sink - top);

    const double lambda = telescope_lambda(problem.inputs);
    const int64_t half = telescope_channels(problem.inputs) / 2;
    stats.visible_keys = keys.count();
    stats.max_weight = std::exp(max_score - top) / total;
    stats.sink_share = std::exp(sink - top) / total;
    stats.log_sum_exp = top + std::log(total);
    stats.query_norm =
        problem.inputs.gain * std::sqrt(static_cast<double>(half) * (1 + lambda * lambda));
    stats.query_max = problem.inputs.gain * std::fabs(lambda);
    stats.mean_key_norm = std::sqrt(static_cast<double>(problem.head_dim));
    stats.mean_abs_score = (sought_.weight * sought_.count * std::fabs(sought_.score) +
                            other_.weight * other_.count * std::fabs(other_.score)) /
                           weights;
  }

  ATTNDIFF_HOST_DEVICE double operator[](int32_t c) const {
    return stats.max_weight * (sought_.weight * telescope_rise(sought_.from, sought_.to, c) +
                               other_.weight * telescope_rise(other_.from, other_.to, c));
  }

  /// All but the output's norm.
  RowStats stats;

 private:
  /// The visible keys of one class. They share a score, and their values sum to rise(from, to).
  struct ClassSum {
    double count = 0;
    double score = 0;
    uint64_t from = 0;
    uint64_t to = 0;
    double weight = 0;
  };

  ATTNDIFF_HOST_DEVICE static ClassSum class_sum(const ProblemView& problem, const RowId& row,
                                                 KeyRange keys, bool sought) {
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

  ClassSum sought_;
  ClassSum other_;
};

}  // namespace attndiff
