// How `decomposed` cuts a call into matrix products of one shape. A *panel* is one tile of query
// rows against one block of their keys. A *pass* takes as many panels as the workspace holds.
#pragma once

#include <algorithm>

#include "kernels/builtin/output_row.hpp"
#include "kernels/builtin/query_tile.hpp"
#include "runtime/blas.hpp"
#include "runtime/target.hpp"

namespace attndiff::decomposed {

/// Four channels of a row's weighted sum of values, over the passes so far. Each has its own copy
/// of the row's weights, so that no lane waits for another.
struct RunningQuad {
  double sums[4];
  double total;
  float base;
};

/// It depends on shapes and scalars, and on no tensor's data. So a graph can replay it with other
/// lengths, and a padded prompt goes through the very products that a full window does.
struct Plan {
  explicit Plan(const AttentionArgs& args)
      : rows(even_part(args.q_layout.longest * args.group)),
        key_channels(padded(args.head_dim)),
        value_channels(padded(args.v_head_dim)),
        tiles(tile_count(args, rows)) {
    const int64_t span = most_keys_of_a_tile(args);
    keys = even_part(span);
    blocks = std::max<int64_t>(ceil_div(span, keys), 1);

    const int64_t room = std::clamp<int64_t>(kMostPassBytes / bytes_per_panel(), 1, kMostPanels);
    const int64_t all_tiles = std::max<int64_t>(tiles, 1);
    // Several blocks in a pass spare trips to the running sums. Few let short tiles stop early.
    blocks_per_pass = even_share(blocks, std::max(std::min(room, kFewBlocks), room / all_tiles));
    tiles_per_pass = even_share(all_tiles, room / blocks_per_pass);
  }

  int panels() const { return tiles_per_pass * blocks_per_pass; }
  GemmShape score_product() const { return {panels(), rows, keys, key_channels, true}; }
  GemmShape value_product() const { return {panels(), rows, value_channels, keys, false}; }

  /// How many blocks the tiles of a pass need. Only a dense call's lengths are known on the host.
  int64_t blocks_needed(const AttentionArgs& args, int64_t first_tile) const {
    if (!is_dense(args.q_layout) || !is_dense(args.kv_layout)) return blocks;
    int64_t most = 1;
    for (int64_t i = first_tile; i < std::min(first_tile + tiles_per_pass, tiles); ++i) {
      most = std::max(most, QueryTile(args, i, rows).keys_of_any_row(args.mask).size());
    }
    return ceil_div(most, keys);
  }

  int rows, keys = 0;                // of a panel
  int key_channels, value_channels;  // with padding
  int64_t tiles;
  int64_t blocks = 0;  // enough for any tile
  int tiles_per_pass = 0, blocks_per_pass = 0;

 private:
  /// The library sums a block's keys in fp32, in an order of its own. Blocks are added in fp64.
  static constexpr int64_t kLongestSide = 256;
  static constexpr int64_t kFewBlocks = 8;
  static constexpr int64_t kMostPanels = 4096;
  static constexpr int64_t kMostPassBytes = int64_t{kOnHost ? 8 : 256} << 20;

  static bool is_dense(const TokenLayout& layout) {
    return layout.lengths.data == nullptr && layout.starts.data == nullptr &&
           layout.prefix_sums.data == nullptr;
  }

  static int padded(int64_t size) {
    return static_cast<int>(ceil_div(size, GemmShape::kSizeStep) * GemmShape::kSizeStep);
  }

  /// The least size that cuts `total` into as few parts as `most` does.
  static int even_share(int64_t total, int64_t most) {
    return static_cast<int>(ceil_div(total, ceil_div(total, most)));
  }

  static int even_part(int64_t total) {
    return padded(even_share(std::max<int64_t>(total, 1), kLongestSide));
  }

  int64_t most_keys_of_a_tile(const AttentionArgs& args) const {
    const Mask& mask = args.mask;
    const int64_t first_to_last = std::min(ceil_div(rows - 1, std::max<int64_t>(args.group, 1)),
                                           std::max<int64_t>(args.q_layout.longest - 1, 0));
    const int64_t by_window = mask.window + (mask.causal ? 0 : mask.window_right);
    const int64_t by_chunk = mask.chunk == 0 ? by_window : mask.chunk * (mask.causal ? 1 : 2);
    return std::min(args.kv_layout.longest, std::min(by_window, by_chunk) + first_to_last);
  }

  /// As if each panel had running sums of its own.
  int64_t bytes_per_panel() const {
    const int64_t floats = (rows + keys) * (key_channels + value_channels) + rows * keys;
    return floats * int64_t{sizeof(float)} +
           rows * (int64_t{sizeof(RowWeights)} + value_channels / 4 * int64_t{sizeof(RunningQuad)});
  }
};

}  // namespace attndiff::decomposed
