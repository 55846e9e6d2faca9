// The tiled kernel that sums dq, dk or dv. A block owns 64 rows of the gradient, and streams past
// them the tiles of the other side: keys for dq, and the queries of the whole group for dk and dv.
// Each element so has one writer and one order of summing.
//
// Channels pass through shared memory 64 at a time, so one instance serves every head size and
// format.
#pragma once

#include "kernels/backward/query_gradients.hpp"
#include "kernels/builtin/query_tile.hpp"
#include "kernels/builtin/tile_products.hpp"

namespace attndiff::backward {

/// In the terms of the forward pass's products, whose `queries` are the block's own rows and whose
/// keys are the streamed ones.
struct GradientShape {
  static constexpr int kChannels = 64;
  static constexpr int kTeamLanes = 8;
  static constexpr int kTeams = kBlockLanes / kTeamLanes;
  static constexpr int kRows = 4 * kTeams;
  static constexpr int kKeys = kRows;
  static constexpr int kKeysPerLane = kKeys / kTeamLanes;
  static constexpr int kQuadsPerLane = kChannels / 4 / kTeamLanes;
  /// A block sums this many times kChannels. A wider gradient takes several blocks.
  static constexpr int kParts = 2;

  struct Shared {
    Float4 queries[kChannels][kTeams + 1];  // and, once the products are done, d_weights
    Float4 kv[kKeys][kChannels / 4 + 1];
    Float4 weights[kKeys][kTeams + 1];  // first the dot products
  };
  static_assert(kKeys == kChannels);
};

/// The operands of one gradient. Those of index 0 give the scores, and the others d_weight.
struct TilePass {
  TilePass(const GradientArgs& args, Gradient wanted)
      : gradient(wanted),
        own{by_query() ? args.q : args.k, by_query() ? args.d_out : args.v},
        streamed{by_query() ? args.k : args.q, by_query() ? args.v : args.d_out},
        summed(streamed[gradient == Gradient::dv ? 1 : 0]),
        result(by_query()                 ? args.dq
               : gradient == Gradient::dk ? args.dk
                                          : args.dv),
        slices(static_cast<int>(ceil_div(
            result.channels, int64_t{GradientShape::kParts} * GradientShape::kChannels))) {}

  ATTNDIFF_HOST_DEVICE bool by_query() const { return gradient == Gradient::dq; }
  ATTNDIFF_HOST_DEVICE int products() const { return gradient == Gradient::dv ? 1 : 2; }

  int64_t blocks(const AttentionArgs& args) const {
    if (by_query()) return slices * tile_count(args, GradientShape::kRows);
    return slices * args.batch * args.kv_heads *
           ceil_div(args.kv_layout.longest, GradientShape::kRows);
  }

  Gradient gradient;
  FloatRows own[2], streamed[2], summed, result;
  int slices;
};

/// The queries and the keys that a block has at hand.
struct TilePair {
  __device__ int rows(bool of_queries) const {
    return of_queries ? queries.rows : static_cast<int>(keys.size());
  }

  __device__ int64_t offset_in(const HeadTensor& tensor, bool of_queries, int row) const {
    if (row >= rows(of_queries)) return FloatRows::kNoRow;
    if (of_queries) return queries.offset_in(tensor, row);
    const Tokens& all = queries.keys;
    return tensor.offset(all.outer, queries.kv_head, all.first_slot + keys.begin + row);
  }

  /// From the first query that sees one of the keys to the last, as rows of the group. Both ends of
  /// what a query sees rise with its position.
  __device__ KeyRange rows_that_see_keys(const Mask& mask) const {
    const auto first_row_where = [&](auto holds) {
      KeyRange tokens{0, queries.queries.length};
      while (tokens.size() > 0) {
        const int64_t middle = tokens.begin + tokens.size() / 2;
        const int64_t position = queries.first_position + middle;
        tokens = holds(mask.keys_seen(position, position, queries.keys.length))
                     ? KeyRange{tokens.begin, middle}
                     : KeyRange{middle + 1, tokens.end};
      }
      return tokens.begin * queries.group;
    };
    return {first_row_where([&](KeyRange seen) { return seen.end > keys.begin; }),
            first_row_where([&](KeyRange seen) { return seen.begin >= keys.end; })};
  }

  QueryTile queries;
  KeyRange keys;
};

/// A query and a key that exist, and their terms. The kernel shows each to a `Review`, and goes on
/// with the terms that it returns: that is where faults are seeded.
struct Pair {
  const GradientArgs& args;
  const Gradient gradient;
  const QueryTile& tile;
  const int64_t head, token, key;
  PairTerms terms;
};

/// One lane's part in the work on a pair of tiles. The whole block must call each public function.
class TileLane {
 public:
  using Shape = GradientShape;
  using Sums = Float4[Shape::kParts][4][Shape::kQuadsPerLane];

  __device__ TileLane(const TilePass& pass, const TilePair& pair, Shape::Shared& shared)
      : pass_(pass),
        pair_(pair),
        shared_(shared),
        lane_(static_cast<int>(threadIdx.x)),
        seat_(lane_),
        has_rows_(4 * seat_.team < pair.rows(pass.by_query())) {}

  /// Leaves the result in the lane's slots of `weights` for product 0, and of `queries` for 1.
  __device__ __forceinline__ void multiply(int product) const {
    const FloatRows& own = pass_.own[product];
    Float4 dots[Shape::kKeysPerLane] = {};
    ATTNDIFF_KEEP_LOOP
    for (int first = 0; first < own.channels; first += Shape::kChannels) {
      stage_own(own, first);
      stage_streamed(pass_.streamed[product], first);
      __syncthreads();
      const int left = own.channels - first;
      if (has_rows_)
        multiply_keys(shared_, seat_, left < Shape::kChannels ? left : Shape::kChannels, dots);
      __syncthreads();
    }
    ATTNDIFF_UNROLL
    for (int i = 0; i < Shape::kKeysPerLane; ++i)
      (product == 0 ? shared_.weights : shared_.queries)[seat_.share(i)][seat_.team] = dots[i];
  }

  /// Turns the products into the factors of the streamed rows, in `weights`.
  template <typename Review>
  __device__ __forceinline__ void weigh(const GradientArgs& args, const Review& review) const {
    if (!has_rows_) return;
    const bool by_query = pass_.by_query();
    const QueryTile& tile = pair_.queries;
    ATTNDIFF_KEEP_LOOP
    for (int i = 0; i < (by_query ? 4 : Shape::kKeysPerLane); ++i) {
      const int row = by_query ? 4 * seat_.team + i : seat_.share(i);
      // The first row stands in for one that does not exist.
      const int64_t head = tile.head(row < tile.rows ? row : 0);
      const int64_t token = tile.token(row < tile.rows ? row : 0);
      const QueryGradients query(args, tile.sequence, head, token, tile.queries, tile.keys);
      ATTNDIFF_KEEP_LOOP
      for (int j = 0; j < (by_query ? Shape::kKeysPerLane : 4); ++j) {
        const int64_t key = pair_.keys.begin + (by_query ? seat_.share(j) : 4 * seat_.team + j);
        const int streamed = seat_.share(by_query ? j : i);
        const int own = by_query ? i : j;
        Float4& slot = shared_.weights[streamed][seat_.team];
        float factor = 0;
        if (row < tile.rows && key < pair_.keys.end) {
          // dv has no use for d_weight, and finds whatever the slot held.
          const float d_weight = shared_.queries[streamed][seat_.team][own];
          const PairTerms terms = query.with_key(key, slot[own], d_weight);
          factor = review(Pair{args, pass_.gradient, tile, head, token, key, terms})
                       .factor_in(pass_.gradient);
        }
        slot[own] = factor;
      }
    }
  }

  __device__ __forceinline__ void add_to(Sums& sums, int first_channel) const {
    ATTNDIFF_UNROLL
    for (int part = 0; part < Shape::kParts; ++part) {
      const int first = first_channel + part * Shape::kChannels;
      if (first >= pass_.summed.channels) continue;
      stage_streamed(pass_.summed, first);
      __syncthreads();
      if (has_rows_) multiply_values(shared_, seat_, Float4{1, 1, 1, 1}, sums[part]);
      __syncthreads();
    }
  }

  /// The sums pass through shared memory, so that one small loop stores them in any format.
  __device__ __forceinline__ void store(const Sums& sums, int first_channel) const {
    const FloatRows& result = pass_.result;
    ATTNDIFF_UNROLL
    for (int part = 0; part < Shape::kParts; ++part) {
      ATTNDIFF_UNROLL
      for (int i = 0; i < 4 * Shape::kQuadsPerLane; ++i)
        shared_.kv[4 * seat_.team + i % 4][seat_.share(i / 4)] = sums[part][i % 4][i / 4];
      ATTNDIFF_KEEP_LOOP
      for (int row = 4 * seat_.team; row < 4 * seat_.team + 4; ++row) {
        const int64_t offset = pair_.offset_in(result, pass_.by_query(), row);
        ATTNDIFF_KEEP_LOOP
        for (int i = 0; i < 4 * Shape::kQuadsPerLane && offset != FloatRows::kNoRow; ++i) {
          const int quad = seat_.share(i / 4);
          const int channel = first_channel + part * Shape::kChannels + 4 * quad + i % 4;
          if (channel < result.channels)
            result.store(offset, channel, shared_.kv[row][quad][i % 4]);
        }
      }
    }
  }

 private:
  /// A lane takes eight channels of a team's four rows, and transposes them.
  __device__ __forceinline__ void stage_own(const FloatRows& tensor, int first_channel) const {
    const int team = lane_ % Shape::kTeams;
    const int channel = lane_ / Shape::kTeams * kPackChannels;
    int64_t rows[4];
    ATTNDIFF_UNROLL
    for (int i = 0; i < 4; ++i) rows[i] = pair_.offset_in(tensor, pass_.by_query(), 4 * team + i);
    Octet got[4];
    tensor.load(rows, first_channel + channel, got);
    ATTNDIFF_UNROLL
    for (int c = 0; c < 4; ++c) {
      shared_.queries[channel + c][team] =
          Float4{got[0].low[c], got[1].low[c], got[2].low[c], got[3].low[c]};
      shared_.queries[channel + 4 + c][team] =
          Float4{got[0].high[c], got[1].high[c], got[2].high[c], got[3].high[c]};
    }
  }

  __device__ __forceinline__ void stage_streamed(const FloatRows& tensor, int first_channel) const {
    int64_t rows[4];
    ATTNDIFF_UNROLL
    for (int i = 0; i < 4; ++i)
      rows[i] = pair_.offset_in(tensor, !pass_.by_query(), 4 * seat_.team + i);
    Octet got[4];
    tensor.load(rows, first_channel + seat_.member * kPackChannels, got);
    const int quad = 2 * seat_.member;
    ATTNDIFF_UNROLL
    for (int i = 0; i < 4; ++i) {
      shared_.kv[4 * seat_.team + i][quad] = got[i].low;
      shared_.kv[4 * seat_.team + i][quad + 1] = got[i].high;
    }
  }

  const TilePass& pass_;
  const TilePair& pair_;
  Shape::Shared& shared_;
  int lane_;
  Seat<Shape> seat_;
  bool has_rows_;
};

/// Under a causal mask the last queries and the first keys take the longest, and start first.
template <typename Review>
__global__ void ATTNDIFF_BOUNDS_FOR_BLOCKS(kBlockLanes, 3)
    sum_gradient(const GradientArgs args, const TilePass pass, const int64_t first_block,
                 const Review review) {
  using Shape = GradientShape;
  HIP_DYNAMIC_SHARED(Float4, shared_memory)
  const AttentionArgs& forward = args.forward;
  const int64_t block = first_block + blockIdx.x;
  const int64_t tile = block / pass.slices;
  const int first_channel =
      static_cast<int>(block - tile * pass.slices) * Shape::kParts * Shape::kChannels;
  TilePair pair{QueryTile(forward, tile, Shape::kRows), {}};
  const int64_t first_key = tile / (forward.kv_heads * forward.batch) * Shape::kKeys;
  pair.keys = KeyRange{first_key, first_key + Shape::kKeys}.within({0, pair.queries.keys.length});
  if (pair.rows(pass.by_query()) == 0) return;

  const TileLane lane(pass, pair, *reinterpret_cast<Shape::Shared*>(shared_memory));
  TileLane::Sums sums = {};
  KeyRange stream = pass.by_query() ? pair.queries.keys_of_any_row(forward.mask)
                                    : pair.rows_that_see_keys(forward.mask);
  for (; stream.size() > 0; stream.begin += Shape::kKeys) {
    if (pass.by_query()) {
      pair.keys = stream.within({stream.begin, stream.begin + Shape::kKeys});
    } else {
      pair.queries.move_to(stream.begin, stream.end, Shape::kRows);
    }
    ATTNDIFF_KEEP_LOOP
    for (int product = 0; product < pass.products(); ++product) lane.multiply(product);
    lane.weigh(args, review);
    lane.add_to(sums, first_channel);
  }
  lane.store(sums, first_channel);
}

}  // namespace attndiff::backward
