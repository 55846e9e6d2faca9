// Cuts a problem's tiles into batches, on the host.
#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "oracles/gpu/batch.hpp"

namespace attndiff {

struct BatchPlan {
  std::vector<HeadKeys> heads;
  std::vector<TileTask> tasks;  // in the order they are started
  int64_t first_row = 0;
  int64_t rows = 0;
  int64_t keys = 0;     // of all heads
  int64_t longest = 0;  // the most keys of one head
  int64_t splits = 1;
};

/// Long tiles start first, so that the device is busy to the end. Tiles of about one length go head
/// by head, so that blocks which run together find their keys in the cache.
inline void order_and_split(const ProblemView& problem, BatchPlan& plan) {
  constexpr int64_t kLengthClasses = 8;
  /// Fixed, so that the truth has the same bits on GPUs of any size.
  constexpr int64_t kWantedBlocks = 1024;
  constexpr int64_t kLeastKeysInSplit = 512;
  std::vector<std::tuple<int64_t, int64_t, int64_t, size_t>> order;
  int64_t longest = 0;
  for (const TileTask& task : plan.tasks) {
    const int64_t keys = task.tile.keys(problem).count();
    order.emplace_back(-(keys * kLengthClasses / (plan.longest + 1)), task.head, -keys,
                       order.size());
    longest = std::max(longest, keys);
  }
  std::ranges::sort(order);
  const std::vector<TileTask> tasks = plan.tasks;
  for (size_t i = 0; i < tasks.size(); ++i) plan.tasks[i] = tasks[std::get<3>(order[i])];
  plan.splits = std::max<int64_t>(
      1, std::min(kWantedBlocks / std::ssize(tasks), longest / kLeastKeysInSplit));
}

/// Takes heads from the front of `tiles` until their keys and rows number `most_vectors`.
inline BatchPlan take_batch(const ProblemView& problem, std::span<const RowTile>& tiles,
                            int64_t most_vectors, int64_t keys_in_step = kKeysInStep) {
  BatchPlan plan;
  plan.first_row = tiles.front().rows_before;
  while (!tiles.empty() && plan.keys + std::ssize(plan.tasks) * kRowsInTile < most_vectors) {
    const RowTile& first = tiles.front();
    const auto end = std::ranges::find_if(tiles, [&](const RowTile& tile) {
      return tile.sequence != first.sequence || tile.kv_head != first.kv_head;
    });
    const std::span<const RowTile> own(tiles.begin(), end);
    const KeyRange keys{
        first.keys(problem).first / keys_in_step * keys_in_step,
        (own.back().keys(problem).end + keys_in_step - 1) / keys_in_step * keys_in_step};
    for (const RowTile& tile : own) plan.tasks.push_back({tile, std::ssize(plan.heads)});
    plan.heads.push_back({first.sequence, first.kv_head, keys, plan.keys});
    plan.keys += keys.count();
    plan.longest = std::max(plan.longest, keys.count());
    plan.rows = rows_in(own) - plan.first_row;
    tiles = tiles.subspan(own.size());
  }
  return plan;
}

}  // namespace attndiff
