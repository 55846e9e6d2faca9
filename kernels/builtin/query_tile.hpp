// How a call's output rows are divided among blocks.
#pragma once

#include <cstdint>

#include "kernels/builtin/attention_args.hpp"
#include "kernels/builtin/score_modifier.hpp"

namespace attndiff {

/// Enough for the longest sequence, so some tiles of a ragged batch are empty.
ATTNDIFF_HOST_DEVICE inline int64_t tiles_per_kv_head(const AttentionArgs& args, int tile_rows) {
  return ceil_div(args.q_layout.longest * args.group, tile_rows);
}

inline int64_t tile_count(const AttentionArgs& args, int tile_rows) {
  return args.batch * args.kv_heads * tiles_per_kv_head(args, tile_rows);
}

/// The most rows that any tile holds.
inline int fullest_tile(const AttentionArgs& args, int tile_rows) {
  const int64_t rows = args.q_layout.longest * args.group;
  return rows < tile_rows ? static_cast<int>(rows) : tile_rows;
}

/// Consecutive rows that read one KV head of one sequence. Rows run through the heads of the group
/// and then through the tokens, so that even a decode shares each key among several rows.
struct QueryTile {
  /// The last tiles of each sequence come first: under a causal mask they take the longest.
  ATTNDIFF_HOST_DEVICE QueryTile(const AttentionArgs& args, int64_t index, int tile_rows)
      : sequence(index / args.kv_heads % args.batch),
        kv_head(index % args.kv_heads),
        group(static_cast<int>(args.group)),
        queries(args.q_layout.of(sequence)),
        keys(args.kv_layout.of(sequence)),
        first_position(args.mask.position(0, queries.length, keys.length)) {
    const int64_t from_the_end = index / (args.kv_heads * args.batch);
    const int64_t first_row = (tiles_per_kv_head(args, tile_rows) - 1 - from_the_end) * tile_rows;
    move_to(first_row, queries.length * group, tile_rows);
  }

  /// Becomes the first tile of other rows that read the same KV head.
  ATTNDIFF_HOST_DEVICE void move_to(int64_t first_row, int64_t end_row, int tile_rows) {
    first_token = first_row / group;
    first_in_group = static_cast<int>(first_row - first_token * group);
    const int64_t left = end_row - first_row;
    rows = static_cast<int>(left < 0 ? 0 : left < tile_rows ? left : tile_rows);
  }

  ATTNDIFF_HOST_DEVICE int64_t token(int row) const {
    return first_token + (first_in_group + row) / group;
  }

  ATTNDIFF_HOST_DEVICE int64_t head(int row) const {
    return kv_head * group + (first_in_group + row) % group;
  }

  ATTNDIFF_HOST_DEVICE int64_t position(int row) const { return first_position + token(row); }

  ATTNDIFF_HOST_DEVICE ScoreModifier score_modifier(const AttentionArgs& args, int row) const {
    return {args, sequence, head(row), token(row), queries.length, keys.length};
  }

  ATTNDIFF_HOST_DEVICE uint64_t dropout_stream(const AttentionArgs& args, int row) const {
    return args.dropout.stream_of(sequence, head(row), token(row));
  }

  /// Of a row of `q`, `out` or `lse`, in elements.
  ATTNDIFF_HOST_DEVICE int64_t offset_in(const HeadTensor& tensor, int row) const {
    return tensor.offset(queries.outer, head(row), queries.first_slot + token(row));
  }

  template <typename T>
  ATTNDIFF_HOST_DEVICE T* row_of(const HeadTensor& tensor, int row) const {
    return static_cast<T*>(tensor.data) + offset_in(tensor, row);
  }

  ATTNDIFF_HOST_DEVICE KeyRange keys_of_any_row(const Mask& mask) const {
    return mask.keys_seen(position(0), position(rows - 1), keys.length);
  }

  ATTNDIFF_HOST_DEVICE KeyRange keys_of_every_row(const Mask& mask) const {
    return mask.keys_seen(position(rows - 1), position(0), keys.length);
  }

  ATTNDIFF_HOST_DEVICE KeyRange keys_of_sequence(const Mask& mask) const {
    return mask.keys_seen(first_position, first_position + queries.length - 1, keys.length);
  }

  int64_t sequence, kv_head;
  int group;
  Tokens queries, keys;
  int64_t first_position;  // of the sequence's first query
  int64_t first_token = 0;
  int first_in_group = 0;  // so that finding a row needs only a 32-bit division
  int rows = 0;
};

}  // namespace attndiff
