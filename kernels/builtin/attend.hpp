// The tiled online-softmax kernel that `fused` and `splitkv` share. Their epilogues differ.
#pragma once

#include "kernels/builtin/kv_stage.hpp"
#include "kernels/builtin/online_softmax.hpp"
#include "kernels/builtin/output_row.hpp"
#include "kernels/builtin/tile_products.hpp"
#include "kernels/builtin/tile_scores.hpp"
#include "runtime/hip_error.hpp"

namespace attndiff {

/// One launch: a block for each split of each of `tiles` consecutive query tiles.
struct Pass {
  int64_t first_tile;
  int64_t tiles;
  int splits;
};

/// AMD limits a grid to under 2^32 threads. This leaves room for the merge's larger one.
inline constexpr int64_t kMostBlocksPerPass = int64_t{1} << 20;

/// Rows and channels that do not exist become zero.
template <typename Shape>
__device__ __forceinline__ void load_queries(const AttentionArgs& args, const QueryTile& tile,
                                             Seat<Shape> seat, typename Shape::Shared& shared) {
  ATTNDIFF_KEEP_LOOP
  for (int i = 0; i < 4; ++i) {
    const int row = 4 * seat.team + i;
    const int64_t query = row < tile.rows ? tile.offset_in(args.q, row) : 0;
    for (int channel = seat.member; channel < Shape::kChannels; channel += Shape::kTeamLanes) {
      const bool exists = row < tile.rows && channel < args.head_dim;
      shared.queries[channel][seat.team][i] = exists ? args.query(query, channel) : 0;
    }
  }
}

/// Works on the weights that this lane has just stored, so that the loops need not be unrolled.
template <typename Shape>
__device__ __forceinline__ void drop_weights(const AttentionArgs& args, const QueryTile& tile,
                                             Seat<Shape> seat, int64_t first_key,
                                             typename Shape::Shared& shared) {
  ATTNDIFF_KEEP_LOOP
  for (int row = 0; row < 4; ++row) {
    const uint64_t stream = tile.dropout_stream(args, 4 * seat.team + row);
    ATTNDIFF_KEEP_LOOP
    for (int i = 0; i < Shape::kKeysPerLane; ++i) {
      shared.weights[seat.share(i)][seat.team][row] *=
          args.dropout.factor(stream, first_key + seat.share(i));
    }
  }
}

/// What a lane has gathered for its team's rows. Nothing is normalised yet.
template <typename Shape>
struct Gathered {
  OnlineSoftmax<Shape> softmax;
  Float4 sums[4][Shape::kQuadsPerLane] = {};
};

/// Runs the tile's rows over `keys`. The whole block must call.
template <typename T, typename Shape>
__device__ __forceinline__ void gather(const AttentionArgs& args, const QueryTile& tile,
                                       KeyRange keys, int oldest, int lane, bool wave_has_rows,
                                       Gathered<Shape>& gathered) {
  HIP_DYNAMIC_SHARED(Float4, shared_memory)
  auto& shared = *reinterpret_cast<typename Shape::Shared*>(shared_memory);
  const Seat<Shape> seat(lane);
  const bool team_has_rows = 4 * seat.team < tile.rows;
  const KvReader k_reader{args, args.k, tile.sequence, tile.kv_head, tile.keys};
  const KvReader v_reader{args, args.v, tile.sequence, tile.kv_head, tile.keys};
  const TileScorer<Shape> score(args, tile, seat);
  KvStage<T, Shape> stage(lane, oldest);

  stage.fetch(k_reader, keys);
  if (team_has_rows) load_queries(args, tile, seat, shared);
  for (; keys.begin < keys.end; keys.begin += Shape::kKeys) {
    stage.publish(k_reader, keys, shared);
    __syncthreads();

    stage.fetch(v_reader, keys);
    Float4 scores[Shape::kKeysPerLane] = {};
    Float4 top{};
    Float4 shrink{};
    if (!seat.has_keys()) {
      scores[0] = Float4{-INFINITY, -INFINITY, -INFINITY, -INFINITY};
    } else if (team_has_rows) {
      multiply_keys(shared, seat, args.head_dim, scores);
      score(keys, shared, scores);
    }
    if (wave_has_rows) top = OnlineSoftmax<Shape>::highest(scores);
    if (team_has_rows) {
      shrink = gathered.softmax.weigh(scores, top);
      ATTNDIFF_UNROLL
      for (int i = 0; i < Shape::kKeysPerLane; ++i) {
        if (seat.has_keys()) shared.weights[seat.share(i)][seat.team] = scores[i];
      }
      if (args.dropout.is_on() && seat.has_keys())
        drop_weights(args, tile, seat, keys.begin, shared);
    }
    __syncthreads();

    stage.publish(v_reader, keys, shared);
    __syncthreads();

    stage.fetch(k_reader, {keys.begin + Shape::kKeys, keys.end});
    if (team_has_rows) multiply_values(shared, seat, shrink, gathered.sums);
    __syncthreads();
  }
}

/// `epilogue.open<T>(args, tile, block, row, weights)` returns what stores that row's sums.
template <typename T, typename Shape, typename Epilogue>
__global__ void __launch_bounds__(kBlockLanes)
    attend(const AttentionArgs args, const Pass pass, const Epilogue epilogue) {
  const auto block = static_cast<int>(blockIdx.x);
  const auto lane = static_cast<int>(threadIdx.x);
  const QueryTile tile(args, pass.first_tile + block / pass.splits, Shape::kRows);
  const bool wave_has_rows = 4 * Seat<Shape>(lane - lane % warpSize).team < tile.rows;
  if (tile.rows == 0) return;

  // Splits and key tiles depend on the sequence alone, so a row's bits do not depend on its layout
  // or on its neighbours. Key tiles that no row sees are skipped.
  const KeyRange split = tile.keys_of_sequence(args.mask).part(block % pass.splits, pass.splits);
  KeyRange keys = split.within(tile.keys_of_any_row(args.mask));
  Gathered<Shape> gathered;
  const bool has_keys = keys.size() > 0;
  if (has_keys) {
    const int oldest = keys.begin;
    keys.begin -= (keys.begin - split.begin) % Shape::kKeys;
    gather<T>(args, tile, keys, oldest, lane, wave_has_rows, gathered);
  }
  if (!wave_has_rows) return;

  const Seat<Shape> seat(lane);
  ATTNDIFF_UNROLL
  for (int i = 0; i < 4; ++i) {
    const auto add = [](double a, double b) { return a + b; };
    const double total =
        has_keys ? fold_lanes<Shape::kTeamLanes>(gathered.softmax.total[i], add) : 0;
    const int row = 4 * seat.team + i;
    if (row >= tile.rows) continue;
    const RowWeights weights{gathered.softmax.base[i], static_cast<float>(total)};
    const auto writer = epilogue.template open<T>(args, tile, block, row, weights);
    ATTNDIFF_UNROLL
    for (int j = 0; j < Shape::kQuadsPerLane; ++j) writer.store(seat.share(j), gathered.sums[i][j]);
  }
}

template <typename Epilogue>
void launch_attend(const AttentionArgs& args, Pass pass, Epilogue epilogue, hipStream_t stream) {
  with_element_type(args.format, [&](auto element) {
    with_tile_shape(args, [&](auto shape) {
      using Shape = decltype(shape);
      constexpr int kSharedBytes = sizeof(typename Shape::Shared);
      const auto kernel = attend<decltype(element), Shape, Epilogue>;
      const auto blocks = static_cast<uint32_t>(pass.tiles * pass.splits);
      check_hip(allow_shared_bytes(kernel, kSharedBytes), "reserving shared memory");
      hipLaunchKernelGGL(kernel, blocks, kBlockLanes, kSharedBytes, stream, args, pass, epilogue);
    });
  });
  check_hip(hipGetLastError(), "launching the attention kernel");
}

}  // namespace attndiff
