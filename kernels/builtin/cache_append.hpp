// The kernel that writes new keys or values into a cache.
#pragma once

#include "kernels/builtin/kv_reader.hpp"
#include "kernels/builtin/rope.hpp"

namespace attndiff {

/// Stores `values` as the piece's channels, in the cache's format.
__device__ inline void store_piece(const KvRow& row, const TokenPiece& piece, const float* values) {
  if (is_ggml_block(row.format)) {
    encode_block(row.format, values, ggml_step(row.format, values), row.block(piece.first_channel));
    return;
  }
  ATTNDIFF_KEEP_LOOP
  for (int channel = piece.first_channel; channel < piece.end_channel; ++channel)
    row.store(channel, values[channel - piece.first_channel]);
}

/// Keys are rotated on the way, so that they are rounded to the cache's format and to no other.
static __global__ void __launch_bounds__(TokenGrid::kLanes)
    append_to_cache(const AttentionArgs args, const TokenGrid grid, const Rope rope,
                    const HeadTensor fresh, const KvTensor cache) {
  grid.for_each_piece(args, [&](const TokenPiece& piece) {
    const int64_t from = fresh.offset(piece.sequence, piece.head, piece.token);
    float values[kBlockChannels] = {};
    ATTNDIFF_KEEP_LOOP
    for (int channel = piece.first_channel; channel < piece.end_channel; ++channel) {
      values[channel - piece.first_channel] =
          rope.rotated(args.format, fresh, from, piece.position, channel);
    }
    const KvReader head{args, cache, piece.sequence, piece.head, args.kv_layout.of(piece.sequence)};
    store_piece(head.find(piece.position), piece, values);
  });
}

}  // namespace attndiff
