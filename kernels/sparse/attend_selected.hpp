// The kernels of "sparse_attention": an online softmax over one part of a query's two lists, and a
// merge of the parts that adds the sink.
#pragma once

#include <cfloat>

#include "kernels/builtin/element.hpp"
#include "kernels/sparse/record_reader.hpp"

namespace attndiff::sparse {

inline constexpr int kTileKeys = 16;
inline constexpr int kTileHeads = kLanes / kTileKeys;
inline constexpr int kValueQuads = kValueChannels / 4;
static_assert(kValueQuads == kLanes, "the merge gives each lane four channels");

/// One head's sums over one part of its keys, of weights exp(score - base).
struct PartialSums {
  Float4 values[kValueQuads];
  float base;
  double total;
};

struct SelectedArgs {
  Format format = Format::fp32;
  int64_t heads;
  int channels;
  int64_t splits;
  float scale;
  const void* q;
  int64_t q_stride;
  void* out;
  int64_t out_stride;
  KeyList selected;
  KeyList window;
  Rows<const float> sinks;
  Rows<float> lse;
};

/// The tokens whose partial sums the workspace holds, as [token][head][split].
struct TokenPass {
  int64_t first;
  int64_t count;
  PartialSums* partials;
};

/// The spare column spreads consecutive keys over the memory banks.
struct SelectedTile {
  Float4 queries[kTileHeads][kV32Channels / 4];
  Float4 keys[kTileKeys][kV32Channels / 4 + 1];
  float scores[kTileHeads][kTileKeys];
  float weights[kTileHeads][kTileKeys];
};

/// The window's entries follow the selected ones.
__device__ inline RecordParts record_at(const SelectedArgs& args, int64_t token, int64_t entry) {
  return entry < args.selected.width ? args.selected.record(token, entry)
                                     : args.window.record(token, entry - args.selected.width);
}

__device__ inline float dot(const Float4* a, const Float4* b, int quads) {
  Float4 sums{};
  for (int quad = 0; quad < quads; ++quad) {
    ATTNDIFF_UNROLL
    for (int i = 0; i < 4; ++i) sums[i] += a[quad][i] * b[quad][i];
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// Sixteen lanes share a head. Each scores one key of a tile, and sums 32 channels.
__device__ inline void attend_part(const SelectedArgs& args, int64_t token, int64_t first_head,
                                   int64_t split, SelectedTile& tile, PartialSums* of_token) {
  const auto lane = static_cast<int>(threadIdx.x);
  const int team = lane / kTileKeys;
  const int member = lane % kTileKeys;
  const int quads = args.channels / 4;
  const int64_t head = first_head + team;
  const bool has_head = head < args.heads;
  for (int quad = member; has_head && quad < quads; quad += kTileKeys) {
    const int64_t at = token * args.q_stride + head * args.channels + int64_t{4} * quad;
    const auto value = [&](int i) { return load_element(args.format, args.q, at + i); };
    tile.queries[team][quad] = Float4{value(0), value(1), value(2), value(3)};
  }

  Float4 sums[kValueQuads / kTileKeys] = {};
  float base = -FLT_MAX;  // finite, so that padding's score minus the base is -inf and not NaN
  double total = 0;
  const int64_t tiles = ceil_div(args.selected.width + args.window.width, int64_t{kTileKeys});
  for (int64_t i = tiles * split / args.splits; i < tiles * (split + 1) / args.splits; ++i) {
    const RecordParts staged = record_at(args, token, i * kTileKeys + lane / kTileHeads);
    for (int quad = lane % kTileHeads; quad < quads; quad += kTileHeads)
      tile.keys[lane / kTileHeads][quad] = staged.read(quad);
    __syncthreads();
    const bool counts = has_head && record_at(args, token, i * kTileKeys + member).codes != nullptr;
    const float score =
        counts ? args.scale * dot(tile.queries[team], tile.keys[member], quads) : -INFINITY;
    tile.scores[team][member] = score;
    __syncthreads();
    float top = base;
    for (const float other : tile.scores[team]) top = other > top ? other : top;
    const float shrink = expf(base - top);
    base = top;
    tile.weights[team][member] = expf(score - base);
    __syncthreads();
    total *= shrink;
    ATTNDIFF_UNROLL
    for (Float4& sum : sums) sum = multiply_add(sum, shrink, Float4{});
    for (int key = 0; key < kTileKeys; ++key) {
      const float weight = tile.weights[team][key];
      if (weight == 0) continue;
      total += weight;
      ATTNDIFF_UNROLL
      for (int j = 0; j < kValueQuads / kTileKeys; ++j)
        sums[j] = multiply_add(tile.keys[key][j * kTileKeys + member], weight, sums[j]);
    }
    __syncthreads();
  }
  if (!has_head) return;
  PartialSums& partial = of_token[head * args.splits + split];
  ATTNDIFF_UNROLL
  for (int j = 0; j < kValueQuads / kTileKeys; ++j)
    partial.values[j * kTileKeys + member] = sums[j];
  if (member != 0) return;
  partial.base = base;
  partial.total = total;
}

static __global__ void __launch_bounds__(kLanes)
    attend_selected(const SelectedArgs args, const TokenPass pass) {
  HIP_DYNAMIC_SHARED(SelectedTile, selected_tile)
  const int64_t groups = ceil_div(args.heads, int64_t{kTileHeads});
  for (int64_t task = blockIdx.x; task < pass.count * groups * args.splits; task += gridDim.x) {
    const int64_t token = task / args.splits / groups;
    attend_part(args, pass.first + token, task / args.splits % groups * kTileHeads,
                task % args.splits, *selected_tile,
                pass.partials + token * args.heads * args.splits);
  }
}

static __global__ void __launch_bounds__(kLanes)
    merge_selected(const SelectedArgs args, const TokenPass pass) {
  const auto quad = static_cast<int>(threadIdx.x);
  for (int64_t row = blockIdx.x; row < pass.count * args.heads; row += gridDim.x) {
    const int64_t token = pass.first + row / args.heads;
    const int64_t head = row % args.heads;
    const PartialSums* parts = pass.partials + row * args.splits;
    float base = -FLT_MAX;
    for (int64_t i = 0; i < args.splits; ++i) base = parts[i].base > base ? parts[i].base : base;
    Float4 sum{};
    double total = 0;
    for (int64_t i = 0; i < args.splits; ++i) {
      // Exactly 1 for parts with the same base, so sums that were exact stay exact.
      const float shrink = expf(parts[i].base - base);
      sum = multiply_add(parts[i].values[quad], shrink, sum);
      total += parts[i].total * shrink;
    }
    const float sink = args.sinks.data != nullptr ? *args.sinks[head] : -INFINITY;
    const float top = sink > base ? sink : base;
    const float shrink = expf(base - top);
    const float denominator = static_cast<float>(total) * shrink + expf(sink - top);
    const float factor = denominator == 0 ? 0 : shrink / denominator;
    const int64_t at = token * args.out_stride + head * kValueChannels + int64_t{4} * quad;
    for (int i = 0; i < 4; ++i) store_element(args.format, args.out, at + i, sum[i] * factor);
    if (quad == 0 && args.lse.data != nullptr) args.lse[token][head] = top + logf(denominator);
  }
}

}  // namespace attndiff::sparse
