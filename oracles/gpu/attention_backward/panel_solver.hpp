#pragma once

#include "oracles/gpu/attention_backward/finish_gradients.hpp"
#include "oracles/gpu/attention_backward/panel_operands.hpp"
#include "oracles/gpu/attention_backward/panel_plan.hpp"
#include "oracles/gpu/attention_backward/score_pairs.hpp"
#include "oracles/gpu/attention_backward/sum_over_keys.hpp"
#include "oracles/gpu/attention_backward/sum_over_rows.hpp"
#include "oracles/gpu/kernel_facts.hpp"
#include "runtime/device_stream.hpp"

namespace attndiff {

/// Runs the kernels of one panel after another, on a stream and in scratch memory of its own.
class PanelSolver {
 public:
  /// Waits for its last panel, but not for this one.
  void start(const PanelPlan& plan, Panel panel) {
    make_room_for(plan, panel);
    const int64_t tiles = std::ssize(plan.tiles);
    const int64_t row_lanes = tiles * kBlockSide * kLanesOnVector;
    const bool is_capped = panel.scoring.problem.softcap > 0;
    for_each_index(2 * row_lanes, GeneratePanelRows{panel, row_lanes}, stream_.get());
    // A block takes 21% of Hopper's first cache. It reads its Q and dO from the rest at every step.
    const auto score_pairs =
        panel.scoring.is_plain ? score_pairs_kernel<true> : score_pairs_kernel<false>;
    check_hip(prefer_shared_percent(score_pairs, 21 * (panel.slabs == 1 ? 3 : 2) + 1),
              "sizing the cache");
    launch(score_pairs, tiles, plan.most_splits, panel);
    for_each_index(row_lanes, FinishWeights{panel}, stream_.get());
    launch(is_capped ? sum_over_keys_kernel<true> : sum_over_keys_kernel<false>,
           tiles * panel.slabs, plan.most_splits, panel);
    for_each_index(row_lanes, FinishQueries{panel}, stream_.get());
    launch(is_capped ? sum_over_rows_kernel<true> : sum_over_rows_kernel<false>,
           std::ssize(plan.key_tasks) * panel.slabs, 1, panel);
  }

  int64_t scratch_bytes() const {
    const Scratch& s = scratch_;
    return s.left_slabs.bytes() + s.rows.bytes() + s.row_slabs.bytes() + s.pairs.bytes() +
           s.cap_slopes.bytes() + s.split_sums.bytes() + s.split_errors.bytes() +
           s.split_channels.bytes();
  }

  void release_scratch() { scratch_ = {}; }

 private:
  struct Scratch {
    DeviceArray<LeftSlab> left_slabs;
    DeviceArray<PanelRow> rows;
    DeviceArray<RowSlab> row_slabs;
    DeviceArray<PairBlock> pairs;
    DeviceArray<PairMatrix> cap_slopes;
    DeviceArray<SplitSums> split_sums;
    DeviceArray<double> split_errors;
    DeviceArray<SplitChannel> split_channels;
  };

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
    reserve_generously(key_tasks_, std::ssize(plan.key_tasks));
    panel.keys_in_split = plan.keys_in_split;
    panel.tiles = tiles_.upload(plan.tiles);
    panel.key_tasks = key_tasks_.upload(plan.key_tasks);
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

  void launch(void (*kernel)(Panel), int64_t across, int64_t down, const Panel& panel) const {
    if (across == 0 || down == 0) return;
    const dim3 grid(static_cast<unsigned>(across), static_cast<unsigned>(down));
    hipLaunchKernelGGL(kernel, grid, dim3(facts_.lanes_in_tile), 0, stream_.get(), panel);
    check_hip(hipGetLastError(), "starting a kernel of the gradients");
  }

  KernelFacts facts_ = ask_kernel_facts();
  DeviceStream stream_ = make_stream();
  Upload upload_ = [stream = stream_.get()](void* to, const void* from, size_t bytes) {
    copy_to_device(to, from, bytes, stream);
  };
  DeviceArray<PanelTile> tiles_{upload_};
  DeviceArray<KeyTask> key_tasks_{upload_};
  Scratch scratch_;
};

}  // namespace attndiff
