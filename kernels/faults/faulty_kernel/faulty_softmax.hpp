// The faulty kernel's two passes: an online softmax over each split, and their merge.
#pragma once

#include "kernels/faults/faulty_kernel/faulty_row.hpp"

namespace attndiff::faults {

/// One lane takes one split of one row, so nothing is shared and nothing waits.
struct SumSplit {
  __device__ void operator()(int64_t row_number, int64_t column) const {
    const Row row(call.args, call.parameter, row_number);
    if (!row.exists()) return;
    const FaultyRow reader(call, row);
    const KeyRange tiles = reader.tiles().part(first_split + column, call.splits);
    float* record = call.record(row_number, first_split + column);
    Sums sums;
    for (int c = 0; c < call.args.v_head_dim; ++c) sums.values[c] = 0;
    const step::SplitStart start =
        call.altered(step::SplitStart{row, tiles, record + 2, true, -INFINITY, sums.values});
    if (!start.is_written) return;

    sums.maximum = start.maximum;
    sums.total = 0;
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile)
      add_tile(row, reader, tile * kTileKeys, sums);
    record[0] = sums.maximum;
    record[1] = sums.total;
    for (int c = 0; c < call.args.v_head_dim; ++c) record[2 + c] = sums.values[c];
  }

  struct Sums {
    float maximum, total;
    float values[kLargestValueDim];
  };

  __device__ void add_tile(const Row& row, const FaultyRow& reader, int64_t first_key,
                           Sums& sums) const {
    float scores[kTileKeys];
    float maximum = sums.maximum;
    ATTNDIFF_KEEP_LOOP
    for (int i = 0; i < kTileKeys; ++i) {
      scores[i] = reader.score(first_key + i);
      if (scores[i] > maximum) maximum = scores[i];
    }
    maximum = call.altered(step::Maximum{maximum}).value;
    const float base = call.altered(step::Base{maximum, maximum == -INFINITY ? 0 : maximum}).value;
    const float rescale = expf(sums.maximum - base);
    sums.maximum = maximum;
    sums.total *= rescale;
    for (int c = 0; c < call.args.v_head_dim; ++c) sums.values[c] *= rescale;

    ATTNDIFF_KEEP_LOOP
    for (int i = 0; i < kTileKeys; ++i) {
      float weight = call.altered(step::Weight{row, first_key + i, expf(scores[i] - base)}).value;
      weight = add_to_total(row, first_key + i, weight, sums);
      weight = call.altered(step::WeightOfValue{weight}).value;
      const KvRow value = reader.value(first_key + i, scores[i]);
      ATTNDIFF_KEEP_LOOP
      for (int c = 0; c < call.args.v_head_dim && value.data != nullptr; ++c) {
        const float channel = call.altered(step::ValueChannel{row, value.at(c)}).value;
        sums.values[c] = call.altered(step::Sum{sums.values[c] + weight * channel}).value;
      }
    }
  }

  /// Returns what dropout leaves of the weight.
  __device__ float add_to_total(const Row& row, int64_t key, float weight, Sums& sums) const {
    if (!call.args.dropout.is_on()) {
      sums.total += weight;
      return weight;
    }
    const step::Drop drop =
        call.altered(step::Drop{call.args.dropout, row.sequence, row.head, row.token, key});
    const float factor =
        drop.rule.factor(drop.rule.stream_of(drop.sequence, drop.head, drop.token), drop.key);
    sums.total += drop.is_before_total && factor == 0 ? 0 : weight;
    return weight * factor;
  }

  FaultyCall call;
  int64_t first_split;
};

/// One lane takes one channel of one row.
struct MergeSplits {
  __device__ void operator()(int64_t row_number, int64_t channel) const {
    const AttentionArgs& args = call.args;
    const Row row(args, call.parameter, row_number);
    if (!row.exists()) return;
    const step::Merge merge =
        call.altered(step::Merge{row, call.splits, args.sinks.data != nullptr, true});
    const float sink = merge.has_sink ? args.sinks.at(row.head) : -INFINITY;
    float base = sink;
    for (int64_t split = 0; split < merge.splits; ++split)
      base = fmaxf(base, call.record(row_number, split)[0]);
    if (base == -INFINITY) base = 0;

    float total = 0;
    float sum = 0;
    ATTNDIFF_KEEP_LOOP
    for (int64_t split = 0; split < merge.splits; ++split) {
      const float* record = call.record(row_number, split);
      const float weight = merge.rescales ? expf(record[0] - base) : 1;
      total += weight * record[1];
      sum = call.altered(step::Sum{sum + weight * record[2 + channel]}).value;
    }
    total += expf(sink - base);
    store_element(args.format, args.out.data,
                  row.offset_in(args.out) + channel * args.out.channel_stride,
                  call.altered(step::Output{sum, total, total == 0 ? 0 : sum / total}).value);
    if (channel == 0 && args.lse.data != nullptr)
      static_cast<float*>(args.lse.data)[row.offset_in(args.lse)] = base + logf(total);
  }

  FaultyCall call;
};

}  // namespace attndiff::faults
