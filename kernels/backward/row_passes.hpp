// The passes that need no tiles. Each is the body of a loop over indices.
#pragma once

#include "kernels/backward/query_gradients.hpp"

namespace attndiff::backward {

/// For each sequence, head and token up to the longest, stores D.
struct FindRowDots {
  int64_t count() const {
    return args.forward.batch * args.heads() * args.forward.q_layout.longest;
  }

  __device__ void operator()(int64_t index) const {
    const TokenLayout& layout = args.forward.q_layout;
    const int64_t token = index % layout.longest;
    const int64_t head = index / layout.longest % args.heads();
    const Tokens queries = layout.of(index / layout.longest / args.heads());
    if (token >= queries.length) return;
    const auto row_in = [&](const HeadTensor& tensor) {
      return tensor.offset(queries.outer, head, queries.first_slot + token);
    };
    static_cast<float*>(args.row_dots.data)[row_in(args.row_dots)] =
        dot_rows(args.d_out, row_in(args.d_out), args.out, row_in(args.out));
  }

  GradientArgs args;
};

/// For each row. The tiles then overwrite all but the padding.
struct ClearRows {
  __device__ void operator()(int64_t index) const {
    const int64_t head = index / counts.slots;
    const int64_t row = rows.offset(head / counts.heads, head % counts.heads, index % counts.slots);
    ATTNDIFF_KEEP_LOOP
    for (int channel = 0; channel < rows.channels; ++channel) rows.store(row, channel, 0);
  }

  FloatRows rows;
  RowCounts counts;
};

/// For each head. A sink is a key whose value is zero, so its d_weight is zero too.
struct SumSinkGradient {
  __device__ void operator()(int64_t head) const {
    const AttentionArgs& forward = args.forward;
    const float sink = forward.sinks.at(head);
    double sum = 0;
    for (int64_t sequence = 0; sequence < forward.batch; ++sequence) {
      const Tokens queries = forward.q_layout.of(sequence);
      for (int64_t token = 0; token < queries.length && sink != -INFINITY; ++token) {
        const int64_t slot = queries.first_slot + token;
        sum -= expf(sink - *forward.lse.row<float>(queries.outer, head, slot)) *
               *args.row_dots.row<float>(queries.outer, head, slot);
      }
    }
    args.d_sinks[head * args.d_sinks_stride] = static_cast<float>(sum);
  }

  GradientArgs args;
};

/// For each entry of the mask, over the pairs that it is broadcast to.
struct SumMaskGradient {
  int64_t count() const { return args.mask_rows.total() * args.d_mask.channels; }

  __device__ void operator()(int64_t index) const {
    const RowCounts& own = args.mask_rows;
    const auto key = static_cast<int>(index % args.d_mask.channels);
    const int64_t row = index / args.d_mask.channels;
    const int64_t first_token = row % own.slots;
    const int64_t first_head = row / own.slots % own.heads;
    const int64_t first_sequence = row / own.slots / own.heads;
    // A dimension that the mask has takes one step, and one that it lacks takes them all.
    double sum = 0;
    for (int64_t sequence = first_sequence; sequence < args.forward.batch; sequence += own.outers) {
      for (int64_t head = first_head; head < args.heads(); head += own.heads) {
        for (int64_t token = first_token; token < args.forward.q_layout.longest; token += own.slots)
          sum += terms_of_pair(args, sequence, head, token, key).d_score;
      }
    }
    args.d_mask.store(args.d_mask.offset(first_sequence, first_head, first_token), key,
                      static_cast<float>(sum));
  }

  GradientArgs args;
};

}  // namespace attndiff::backward
