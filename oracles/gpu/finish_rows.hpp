// Merges a batch's splits into true rows and their statistics. Eight lanes share a row, so there
// is one index for each of them in each row of each task's tile.
#pragma once

#include "oracles/gpu/value_sums.hpp"

namespace attndiff {

inline constexpr int kLanesOnRow = 8;

/// The row that an index works on. Lanes past a tile's end must still take part in shuffles.
struct SharedRow {
  __device__ SharedRow(const Batch& batch, int64_t index)
      : task(batch.tasks[index / kLanesOnRow / kRowsInTile]),
        in_tile(index / kLanesOnRow % kRowsInTile),
        exists(in_tile < task.tile.count),
        number(task.tile.rows_before + in_tile),
        lane(static_cast<int>(index % kLanesOnRow)),
        channels(exists ? batch.problem.v_head_dim : 0) {
    if (exists) sums = batch.partial_sums[batch.partial_index(0, number)];
    for (int64_t split = 1; exists && split < batch.splits; ++split)
      sums.merge(batch.partial_sums[batch.partial_index(split, number)]);
  }

  __device__ bool sees_a_key() const { return sums.top > RowSums::kLowestTop; }

  __device__ double weighted_values(const Batch& batch, int64_t c) const {
    if (batch.splits == 1)
      return batch.partial_outputs[batch.partial_index(0, number) * channels + c];
    double sum = 0;
    for (int64_t split = 0; split < batch.splits; ++split) {
      const int64_t at = batch.partial_index(split, number);
      sum += batch.partial_outputs[at * channels + c] * batch.partial_sums[at].factor_for(sums.top);
    }
    return sum;
  }

  /// The norm of the vector whose channels `channel(c)` gives.
  template <typename Channel>
  __device__ double norm_of(Channel channel) const {
    double squares = 0;
    for (int64_t c = lane; c < channels; c += kLanesOnRow) {
      const double value = channel(c);
      squares += value * value;
    }
    for (int bit = 1; bit < kLanesOnRow; bit *= 2) squares += __shfl_xor(squares, bit, kLanesOnRow);
    return sqrt(squares);
  }

  const TileTask& task;
  int64_t in_tile;
  bool exists;
  int64_t number;
  int lane;
  int64_t channels;
  RowSums sums;
};

struct FinishRows {
  Batch batch;

  __device__ void operator()(int64_t index) const {
    const ProblemView& problem = batch.problem;
    const SharedRow row(batch, index);
    const RowSums& sums = row.sums;
    const RowId id = row.task.tile.row(problem.group(), row.in_tile);
    const double sink = problem.sink_of(id.head);
    RowStats found{.log_sum_exp = sink};
    if (row.sees_a_key()) describe_weights(sums, sums.top, sums.max_weight, sink, found);

    const double output_norm = row.norm_of([&](int64_t c) {
      return batch.outputs[row.number * row.channels + c] =
                 row.weighted_values(batch, c) * found.top_weight;
    });
    const HeadKeys& head = batch.heads[row.task.head];
    const KeyRange keys = problem.keys_of(id);
    const bool has_value_sums = batch.running_values != nullptr && row.sees_a_key();
    const double value_sum_norm = row.norm_of(
        [&](int64_t c) { return has_value_sums ? sum_over_keys(batch, head, keys, c) : 0; });
    if (!row.exists || row.lane != 0) return;

    batch.tops[row.number - batch.first_row] = sums.top;
    RowStats& stats = batch.stats[row.number];
    if (row.sees_a_key()) {
      // Without running sums, a census fills in the rest.
      const double squared_values =
          has_value_sums ? sum_over_keys(batch, head, keys, row.channels) : 0;
      found.visible_keys = keys.count();
      found.output_norm = output_norm;
      found.query_norm = stats.query_norm;
      found.query_max = stats.query_max;
      found.value_norm = sqrt(fmax(squared_values, 0.0));
      found.value_sum_norm = value_sum_norm;
      found.alibi_slope = problem.slope_of(id.head);
    }
    stats = found;
  }
};

/// Counts keys and sums values where there are no running sums.
struct FinishCensus {
  Batch batch;

  __device__ void operator()(int64_t index) const {
    const SharedRow row(batch, index);
    const double value_sum_norm =
        row.norm_of([&](int64_t c) { return row.weighted_values(batch, c); });
    if (!row.sees_a_key() || row.lane != 0) return;
    RowStats& stats = batch.stats[row.number];
    stats.visible_keys = static_cast<int64_t>(round(row.sums.weights));
    stats.value_norm = sqrt(row.sums.squared_weighted_values);
    stats.value_sum_norm = value_sum_norm;
  }
};

}  // namespace attndiff
