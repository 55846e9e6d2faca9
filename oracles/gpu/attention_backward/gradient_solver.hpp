#pragma once

#include "oracles/gpu/attention_backward/finish_gradients.hpp"
#include "oracles/gpu/attention_backward/panel_operands.hpp"
#include "oracles/gpu/attention_backward/panel_plan.hpp"
#include "oracles/gpu/attention_backward/score_pairs.hpp"
#include "oracles/gpu/attention_backward/sum_over_keys.hpp"
#include "oracles/gpu/attention_backward/sum_over_rows.hpp"
#include "oracles/gpu/kernel_facts.hpp"

namespace attndiff {

/// A batch's keys take this much scratch memory, or one head's. A panel likewise, or one tile's.
inline constexpr int64_t kBatchBytes = kOnHost ? 1 << 21 : 1 << 30;
inline constexpr int64_t kPanelBytes = kOnHost ? 1 << 21 : int64_t{1} << 31;

/// Runs the kernels of the gradients, in scratch memory that it keeps for the next problem.
class GradientSolver {
 public:
  /// `panel` comes with the problem as the device sees it, and room for the truth.
  void solve(const ProblemView& problem, Panel panel) {
    panel.slabs = static_cast<int32_t>(
        (std::max(problem.head_dim, problem.v_head_dim) - 1) / kChannelsInSlab + 1);
    panel.scoring.key_slabs = panel.slabs;
    panel.scoring.is_plain =
        !problem.has_tensor_mask() && problem.softcap == 0 && problem.alibi_slopes.empty();
    const int64_t key_bytes =
        panel.slabs * (sizeof(Slab) + sizeof(KeySlab) + sizeof(KeySums)) / fp64::kSide;
    for (PlannedHead next; next.sequence < std::ssize(problem.sequences);) {
      KeyBatch batch = take_heads(problem, next, kBatchBytes / key_bytes);
      const int64_t key_lanes = std::ssize(batch.blocks) * kBlockSide * kLanesOnVector;
      make_room_for(batch, panel);
      for (const Role role : {Role::k, Role::v})
        for_each_index(key_lanes, GenerateBatchKeys{panel, role});
      while (!batch.heads.empty()) solve_panel(problem, batch, panel);
      for_each_index(key_lanes, FinishKeys{panel});
    }
  }

  int64_t scratch_bytes() const {
    const Scratch& s = scratch_;
    return s.slabs.bytes() + s.key_slabs.bytes() + s.key_sums.bytes() + s.left_slabs.bytes() +
           s.rows.bytes() + s.row_slabs.bytes() + s.pairs.bytes() + s.cap_slopes.bytes() +
           s.split_sums.bytes() + s.split_errors.bytes() + s.split_channels.bytes();
  }

  void release_scratch() { scratch_ = {}; }

 private:
  struct Scratch {
    DeviceArray<KeyBlock> key_blocks;
    DeviceArray<Slab> slabs;
    DeviceArray<KeySlab> key_slabs;
    DeviceArray<KeySums> key_sums;
    DeviceArray<PanelTile> tiles;
    DeviceArray<KeyTask> key_tasks;
    DeviceArray<LeftSlab> left_slabs;
    DeviceArray<PanelRow> rows;
    DeviceArray<RowSlab> row_slabs;
    DeviceArray<PairBlock> pairs;
    DeviceArray<PairMatrix> cap_slopes;
    DeviceArray<SplitSums> split_sums;
    DeviceArray<double> split_errors;
    DeviceArray<SplitChannel> split_channels;
  };

  void make_room_for(const KeyBatch& batch, Panel& panel) {
    const int64_t slabs = std::ssize(batch.blocks) * kTeamsInTile * panel.slabs;
    panel.layers = batch.layers;
    panel.key_blocks = scratch_.key_blocks.upload(batch.blocks);
    panel.scoring.slabs = scratch_.slabs.reserve(slabs);
    panel.key_slabs = scratch_.key_slabs.reserve(slabs);
    panel.key_sums = scratch_.key_sums.reserve(slabs * batch.layers);
    for_each_index(slabs * batch.layers * static_cast<int64_t>(sizeof(KeySums) / sizeof(double)),
                   ClearKeySums{reinterpret_cast<double*>(panel.key_sums)});
  }

  /// Panels differ a little in size, and to grow an array is to wait for the device.
  template <typename T>
  static T* reserve_generously(DeviceArray<T>& array, int64_t count) {
    const bool fits = count * static_cast<int64_t>(sizeof(T)) <= array.bytes();
    return array.reserve(fits ? count : count + count / 8);
  }

  void make_room_for(const PanelPlan& plan, Panel& panel) {
    const int64_t tiles = std::ssize(plan.tiles);
    const int64_t slabs = tiles * kTeamsInTile * panel.slabs;
    Scratch& s = scratch_;
    reserve_generously(s.key_tasks, std::ssize(plan.key_tasks));
    panel.keys_in_split = plan.keys_in_split;
    panel.tiles = s.tiles.upload(plan.tiles);
    panel.key_tasks = s.key_tasks.upload(plan.key_tasks);
    panel.left_slabs = reserve_generously(s.left_slabs, 2 * slabs);
    panel.rows = reserve_generously(s.rows, tiles * kBlockSide);
    panel.row_slabs = reserve_generously(s.row_slabs, slabs);
    panel.pairs = reserve_generously(s.pairs, plan.pair_blocks);
    if (panel.scoring.problem.softcap > 0)
      panel.cap_slopes = reserve_generously(s.cap_slopes, plan.pair_blocks);
    panel.split_sums = reserve_generously(s.split_sums, plan.splits * kBlockSide);
    panel.split_errors = reserve_generously(s.split_errors, plan.splits * kBlockSide * panel.slabs);
    panel.split_channels = reserve_generously(
        s.split_channels, plan.splits * kBlockSide * panel.slabs * kChannelsInSlab);
  }

  void solve_panel(const ProblemView& problem, KeyBatch& batch, Panel panel) {
    // What a tile takes for each key that it sees, and for itself.
    const int64_t key_bytes = kTeamsInTile * sizeof(PairBlock) / fp64::kSide;
    const int64_t tile_bytes = int64_t{kBlockSide} * panel.slabs * kChannelsInSlab *
                               (4 * sizeof(float) + sizeof(SplitChannel));
    const PanelPlan plan = plan_panel(
        take_tiles(problem, batch, kPanelBytes / key_bytes, tile_bytes / key_bytes), batch);
    make_room_for(plan, panel);

    const int64_t tiles = std::ssize(plan.tiles);
    const int64_t row_lanes = tiles * kBlockSide * kLanesOnVector;
    const bool is_capped = problem.softcap > 0;
    for_each_index(2 * row_lanes, GeneratePanelRows{panel, row_lanes});
    // A block takes 21% of Hopper's first cache. It reads its Q and dO from the rest at every step.
    const auto score_pairs =
        panel.scoring.is_plain ? score_pairs_kernel<true> : score_pairs_kernel<false>;
    check_hip(prefer_shared_percent(score_pairs, 21 * (panel.slabs == 1 ? 3 : 2) + 1),
              "sizing the cache");
    launch(score_pairs, tiles, plan.most_splits, panel);
    for_each_index(row_lanes, FinishWeights{panel});
    launch(is_capped ? sum_over_keys_kernel<true> : sum_over_keys_kernel<false>,
           tiles * panel.slabs, plan.most_splits, panel);
    for_each_index(row_lanes, FinishQueries{panel});
    launch(is_capped ? sum_over_rows_kernel<true> : sum_over_rows_kernel<false>,
           std::ssize(plan.key_tasks) * panel.slabs, 1, panel);
  }

  void launch(void (*kernel)(Panel), int64_t across, int64_t down, const Panel& panel) const {
    if (across == 0 || down == 0) return;
    const dim3 grid(static_cast<unsigned>(across), static_cast<unsigned>(down));
    hipLaunchKernelGGL(kernel, grid, dim3(facts_.lanes_in_tile), 0, nullptr, panel);
    check_hip(hipGetLastError(), "starting a kernel of the gradients");
  }

  KernelFacts facts_ = ask_kernel_facts();
  Scratch scratch_;
};

}  // namespace attndiff
