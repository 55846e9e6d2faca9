#pragma once

#include "kernels/builtin/query_tile.hpp"
#include "runtime/float4.hpp"

namespace attndiff {

/// A row's weights are exp(score - base), and add up to `total`. That is 0 if it saw no key, and
/// NaN if a score was. The base is never NaN, so comparisons of bases lose nothing.
struct RowWeights {
  float base;
  float total;
};

/// Not inlined, since a kernel would hold a copy for each of a lane's channels.
[[gnu::noinline]] __device__ inline void store_fp8_element(Format format, void* data, int64_t index,
                                                           float value) {
  static_cast<uint8_t*>(data)[index] = encode_byte(format, value);
}

/// Normalises a row's weighted sum of values and stores it. The sink enters here and nowhere else.
template <typename T>
class OutputRow {
 public:
  __device__ OutputRow(const AttentionArgs& args, const QueryTile& tile, int row,
                       RowWeights weights)
      : args_(args),
        out_(tile.offset_in(args.out, row)),
        lse_out_(args.lse.data != nullptr ? tile.row_of<float>(args.lse, row) : nullptr),
        saw_keys_(weights.total != 0) {
    const float sink = args.sinks.data != nullptr ? args.sinks.at(tile.head(row)) : -INFINITY;
    const float top = sink > weights.base ? sink : weights.base;
    const float shrink = expf(weights.base - top);
    const float denominator = weights.total * shrink + expf(sink - top);
    factor_ = shrink / denominator;
    lse_ = top + logf(denominator);
  }

  /// Channels 4 * quad to 4 * quad + 3, as far as the head size goes. The first quad brings
  /// the log-sum-exp with it.
  __device__ __forceinline__ void store(int quad, Float4 sum) const {
    if (quad == 0 && lse_out_ != nullptr) *lse_out_ = lse_;
    ATTNDIFF_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int channel = 4 * quad + i;
      if (channel >= args_.v_head_dim) continue;
      const int64_t index = out_ + channel * args_.out.channel_stride;
      const float value = saw_keys_ ? sum[i] * factor_ : 0;
      if (args_.out_scale.data != nullptr) {
        store_fp8_element(args_.out_format, args_.out.data, index, value / args_.out_scale.at(0));
      } else {
        static_cast<T*>(args_.out.data)[index] = from_float<T>(value);
      }
    }
  }

 private:
  const AttentionArgs& args_;
  int64_t out_;
  float* lse_out_;
  bool saw_keys_;
  float factor_, lse_;
};

}  // namespace attndiff
