// The faulty kernel's two passes: an online softmax over each split, and their merge.
#pragma once

#include "kernels/faults/kernel/faulty_row.hpp"
#include "numeric/byte_formats.hpp"

namespace attndiff::faults {

/// One lane takes one split of one row, so nothing is shared and nothing waits.
struct SumSplit {
  __device__ void operator()(int64_t row_index, int64_t column) const {
    const RowPlace place(call.args, row_index);
    if (!place.exists()) return;
    const FaultyRow row(call, place);
    const KeyRange tiles = row.tiles().part(first_split + column, call.splits);
    if (tiles.size() == 0 && call.has(Fault::empty_split_merged)) return;

    float* record = call.record(row_index, first_split + column);
    Sums sums;
    sums.maximum =
        call.has(Fault::floored_maximum) ? static_cast<float>(call.flaw.value) : -INFINITY;
    sums.total = 0;
    for (int c = 0; c < call.args.v_head_dim; ++c)
      sums.values[c] = call.has(Fault::accumulator_not_reset) ? record[2 + c] : 0;
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile)
      add_tile(row, tile * kTileKeys, sums);
    record[0] = sums.maximum;
    record[1] = sums.total;
    for (int c = 0; c < call.args.v_head_dim; ++c) record[2 + c] = sums.values[c];
  }

  struct Sums {
    float maximum, total;
    float values[kLargestValueDim];
  };

  __device__ void add_tile(const FaultyRow& row, int64_t first_key, Sums& sums) const {
    float scores[kTileKeys];
    float maximum = sums.maximum;
    ATTNDIFF_KEEP_LOOP
    for (int i = 0; i < kTileKeys; ++i) {
      scores[i] = row.score(first_key + i);
      if (scores[i] > maximum) maximum = scores[i];
    }
    if (call.has(Fault::huge_logit_overflow)) maximum = rounded_to<Bf16>(maximum);
    const float base = maximum == -INFINITY && !call.has(Fault::masked_leading_tile) ? 0 : maximum;
    const float rescale = expf(sums.maximum - base);
    sums.maximum = maximum;
    sums.total *= rescale;
    for (int c = 0; c < call.args.v_head_dim; ++c) sums.values[c] *= rescale;

    const bool in_fp16 = call.has(Fault::fp16_accumulator);
    const bool narrows = call.narrows_bf16();
    ATTNDIFF_KEEP_LOOP
    for (int i = 0; i < kTileKeys; ++i) {
      float weight = expf(scores[i] - base);
      if (call.has(Fault::huge_logit_overflow)) weight = rounded_to<Fp16>(weight);
      if (call.has(Fault::key_counted_twice) && row.is_chosen(first_key + i)) weight *= 2;
      sums.total += weight;
      if (call.has(Fault::weights_fp8_unscaled))
        weight = decode_byte(Format::e4m3, encode_byte(Format::e4m3, weight));
      const KvRow value = row.value(first_key + i, scores[i]);
      ATTNDIFF_KEEP_LOOP
      for (int c = 0; c < call.args.v_head_dim && value.data != nullptr; ++c) {
        const float channel = narrows ? rounded_to<Fp16>(value.at(c)) : value.at(c);
        const float sum = sums.values[c] + weight * channel;
        sums.values[c] = in_fp16 ? rounded_to<Fp16>(sum) : sum;
      }
    }
  }

  FaultyCall call;
  int64_t first_split;
};

/// One lane takes one channel of one row.
struct MergeSplits {
  __device__ void operator()(int64_t row, int64_t channel) const {
    const AttentionArgs& args = call.args;
    const RowPlace place(args, row);
    if (!place.exists()) return;
    const int64_t splits =
        call.splits - (call.has(Fault::last_split_lost) && call.splits > 1 ? 1 : 0);
    const bool has_sink =
        args.sinks.data != nullptr && (place.token == 0 || !call.has(Fault::sink_first_query_only));
    const float sink = has_sink ? args.sinks.at(place.head) : -INFINITY;
    float base = sink;
    for (int64_t split = 0; split < splits; ++split) base = fmaxf(base, call.record(row, split)[0]);
    if (base == -INFINITY) base = 0;

    const bool rescales = !call.has(Fault::merge_without_rescale) || splits <= call.flaw.value;
    float total = 0;
    float sum = 0;
    ATTNDIFF_KEEP_LOOP
    for (int64_t split = 0; split < splits; ++split) {
      const float* record = call.record(row, split);
      const float weight = rescales ? expf(record[0] - base) : 1;
      total += weight * record[1];
      sum += weight * record[2 + channel];
      if (call.has(Fault::fp16_accumulator)) sum = rounded_to<Fp16>(sum);
    }
    total += expf(sink - base);
    store_element(args.format, args.out.data,
                  place.offset_in(args.out) + channel * args.out.channel_stride,
                  total == 0 && !call.has(Fault::empty_row_nan) ? 0 : sum / total);
    if (channel == 0 && args.lse.data != nullptr)
      static_cast<float*>(args.lse.data)[place.offset_in(args.lse)] = base + logf(total);
  }

  FaultyCall call;
};

}  // namespace attndiff::faults
