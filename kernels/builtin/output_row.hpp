#pragma once

#include "kernels/builtin/query_tile.hpp"
#include "runtime/float4.hpp"

namespace attndiff {

/// A row's weights are exp(score - base), and add up to `total`. That is 0 if it saw no key.
struct RowWeights {
  float base;
  float total;
};

/// Normalises a row's weighted sum of values and stores it. The sink enters here and nowhere else.
template <typename T>
class OutputRow {
 public:
  __device__ OutputRow(const AttentionArgs& args, const QueryTile& tile, int row,
                       RowWeights weights)
      : args_(args), out_(tile.row_of<T>(args.out, row)) {
    const float sink = args.sinks.data != nullptr ? args.sinks.at(tile.head(row)) : -INFINITY;
    const float top = sink > weights.base ? sink : weights.base;
    const float shrink = expf(weights.base - top);
    factor_ = weights.total == 0 ? 0 : shrink / (weights.total * shrink + expf(sink - top));
  }

  /// Channels 4 * quad to 4 * quad + 3, as far as the head size goes.
  __device__ __forceinline__ void store(int quad, Float4 sum) const {
    ATTNDIFF_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int channel = 4 * quad + i;
      if (channel >= args_.head_dim) continue;
      out_[channel * args_.out.channel_stride] = from_float<T>(sum[i] * factor_);
    }
  }

 private:
  const AttentionArgs& args_;
  T* out_;
  float factor_;
};

}  // namespace attndiff
