// Cuts a problem into batches and panels, on the host. Nothing here depends on the GPU's size, so
// neither do the truth's bits.
#pragma once

#include <algorithm>
#include <vector>

#include "oracles/gpu/attention_backward/panel.hpp"

namespace attndiff {

inline constexpr int64_t kWantedBlocks = 512;

constexpr int64_t blocks_in(int64_t count) {
  return (count + kBlockSide - 1) / kBlockSide;
}

/// One KV head of one sequence.
struct PlannedHead {
  int64_t sequence = 0;
  int64_t kv_head = 0;
  int64_t first_query_number = 0;
  int64_t first_key_number = 0;
  int64_t keys_before = 0;  // in its batch
  int64_t rows_taken = 0;   // by panels

  PlannedHead next(const ProblemView& problem) const {
    const SequenceLengths lengths = problem.sequences[sequence];
    return {sequence + (kv_head + 1) / problem.kv_heads, (kv_head + 1) % problem.kv_heads,
            first_query_number + lengths.q * problem.group(), first_key_number + lengths.kv};
  }
};

struct KeyBatch {
  /// Those that have rows left for a panel.
  std::vector<PlannedHead> heads;
  std::vector<KeyBlock> blocks;
  int64_t layers = 1;
};

/// Takes heads from `next` on, until they have `most_keys`.
inline KeyBatch take_heads(const ProblemView& problem, PlannedHead& next, int64_t most_keys) {
  KeyBatch batch;
  int64_t most_tiles = 0;
  for (; next.sequence < std::ssize(problem.sequences); next = next.next(problem)) {
    const SequenceLengths lengths = problem.sequences[next.sequence];
    next.keys_before = std::ssize(batch.blocks) * kBlockSide;
    if (next.keys_before > 0 && next.keys_before + lengths.kv > most_keys) break;
    if (lengths.q > 0) batch.heads.push_back(next);
    for (int64_t key = 0; key < lengths.kv; key += kBlockSide)
      batch.blocks.push_back({next.sequence, next.kv_head, key, next.first_key_number + key});
    most_tiles = std::max(most_tiles, blocks_in(lengths.q * problem.group()));
  }
  constexpr int64_t kLeastTilesInLayer = 4;
  batch.layers = std::max<int64_t>(
      1, std::min(kWantedBlocks / (std::ssize(batch.blocks) + 1), most_tiles / kLeastTilesInLayer));
  return batch;
}

struct PanelPlan {
  std::vector<PanelTile> tiles;  // by head, and then by row
  std::vector<KeyTask> key_tasks;
  int64_t pair_blocks = 0;
  int64_t keys_in_split = 0;
  int64_t splits = 0;       // of all tiles
  int64_t most_splits = 0;  // of one
};

/// The heads give a tile in turn, since more keys at once keep more of the device busy. A tile
/// counts as the keys that it sees and `keys_for_tile` more, and the panel holds `most_keys`.
inline std::vector<PanelTile> take_tiles(const ProblemView& problem, KeyBatch& batch,
                                         int64_t most_keys, int64_t keys_for_tile) {
  const auto rows_left = [&](const PlannedHead& head) {
    return problem.sequences[head.sequence].q * problem.group() - head.rows_taken;
  };
  std::vector<PanelTile> tiles;
  for (bool is_full = false; !is_full && !batch.heads.empty();) {
    for (PlannedHead& head : batch.heads) {
      const RowTile rows{head.sequence, head.kv_head, head.rows_taken,
                         std::min(rows_left(head), int64_t{kBlockSide}), 0};
      const KeyRange seen = rows.keys(problem);
      const KeyRange keys{seen.first / kBlockSide * kBlockSide, blocks_in(seen.end) * kBlockSide};
      most_keys -= keys.count() + keys_for_tile;
      is_full = most_keys < 0 && !tiles.empty();
      if (is_full) break;
      tiles.push_back({rows, keys, head.keys_before, head.first_query_number});
      head.rows_taken += rows.count;
    }
    std::erase_if(batch.heads, [&](const PlannedHead& head) { return rows_left(head) == 0; });
  }
  std::ranges::stable_sort(tiles, {}, &PanelTile::first_number);
  return tiles;
}

/// Both ends of a tile's keys rise with its rows, so the tiles that see a key are neighbours.
inline std::vector<KeyTask> key_tasks_of(std::span<const PanelTile> tiles, const KeyBatch& batch) {
  std::vector<KeyTask> tasks;
  for (auto head = tiles.begin(); head != tiles.end();) {
    const auto head_end = std::find_if(head, tiles.end(), [&](const PanelTile& tile) {
      return tile.first_number != head->first_number;
    });
    auto first = head;
    auto end = head;
    for (int64_t key = head->keys.first; key < (head_end - 1)->keys.end; key += kBlockSide) {
      while (first->keys.end <= key) ++first;
      while (end != head_end && end->keys.first <= key) ++end;
      const auto tile_at = [&](int64_t layer) {
        return static_cast<int32_t>(first - tiles.begin() + (end - first) * layer / batch.layers);
      };
      for (int64_t layer = 0; layer < batch.layers; ++layer) {
        if (tile_at(layer) >= tile_at(layer + 1)) continue;
        tasks.push_back({key,
                         layer * std::ssize(batch.blocks) + (head->keys_before + key) / kBlockSide,
                         tile_at(layer), tile_at(layer + 1)});
      }
    }
    head = head_end;
  }
  // Long ones start first, so that the device is busy to the end.
  std::ranges::stable_sort(tasks, {},
                           [](const KeyTask& task) { return task.first_tile - task.end_tile; });
  return tasks;
}

inline PanelPlan plan_panel(std::vector<PanelTile> tiles, const KeyBatch& batch) {
  constexpr int64_t kLeastKeysInSplit = 256;
  /// A longer sum in fp32 could drift.
  constexpr int64_t kMostKeysInSplit = 8192;
  PanelPlan plan;
  int64_t keys = 0;
  for (const PanelTile& tile : tiles) keys += tile.keys.count();
  plan.keys_in_split =
      blocks_in(std::clamp(keys / kWantedBlocks, kLeastKeysInSplit, kMostKeysInSplit)) * kBlockSide;
  for (PanelTile& tile : tiles) {
    const int64_t splits = (tile.keys.count() + plan.keys_in_split - 1) / plan.keys_in_split;
    tile.splits_before = plan.splits;
    tile.pair_origin = plan.pair_blocks - tile.keys.first / fp64::kSide * kTeamsInTile;
    plan.splits += splits;
    plan.most_splits = std::max(plan.most_splits, splits);
    plan.pair_blocks += tile.keys.count() / fp64::kSide * kTeamsInTile;
  }
  plan.key_tasks = key_tasks_of(tiles, batch);
  plan.tiles = std::move(tiles);
  return plan;
}

}  // namespace attndiff
