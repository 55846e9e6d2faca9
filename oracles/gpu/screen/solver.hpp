#pragma once

#include "oracles/gpu/kernel_facts.hpp"
#include "oracles/gpu/plan.hpp"
#include "oracles/gpu/screen/attend.hpp"

namespace attndiff::screen {

struct ReportScreenFacts {
  KernelFacts* facts;

  __device__ void operator()(int64_t /*index*/) const {
    *facts = {kTileLanes, fp16::kHasMatrixInstructions};
  }
};

/// Runs the screen's kernels, batch by batch, in scratch memory that it keeps for the next problem.
class ScreenSolver {
 public:
  bool has_matrix_instructions() const { return facts_.has_matrix_instructions; }

  /// `batch` comes with the problem as the device sees it, and room for the results.
  void solve(const ProblemView& problem, std::span<const RowTile> tiles, ScreenBatch batch) {
    const SlabCounts counts = batch.counts = slab_counts(problem);
    const int64_t key_bytes = 4 * problem.head_dim + 12 * problem.v_head_dim +
                              int64_t{2} * kChannelsInSlab * counts.slabs_in_step();
    while (!tiles.empty()) {
      BatchPlan plan = take_batch(problem, tiles, kBatchBytes / key_bytes, kStepKeys);
      order_and_split(problem, plan);
      make_room(plan, batch);
      const int64_t heads = std::ssize(plan.heads);
      const int64_t rows = std::ssize(plan.tasks) * kRowsInTile;
      const int64_t lanes = (2 * heads * plan.longest + rows) * kLanesOnRow;
      for_each_index(lanes, GenerateRows<false>{batch, plan.longest});
      if (counts.has_low_query || counts.has_low_keys)
        for_each_index(lanes, GenerateRows<true>{batch, plan.longest});
      for_each_index(plan.keys * counts.slabs_in_step(), PackKeys{batch});
      for_each_index(rows * counts.key_slabs(), PackQueries{batch});
      sum_values(batch, plan.longest);
      attend(batch);
      for_each_index(rows * kLanesOnRow, SumUnweighted{batch});
    }
  }

  int64_t scratch_bytes() const {
    return floats_.bytes() + sizes_.bytes() + slabs_.bytes() + query_blocks_.bytes() +
           row_terms_.bytes() + running_values_.bytes();
  }

  void release_scratch() {
    floats_.release();
    sizes_.release();
    slabs_.release();
    query_blocks_.release();
    row_terms_.release();
    running_values_.release();
  }

 private:
  /// A batch takes about this much scratch memory, and up to one head's more.
  static constexpr int64_t kBatchBytes = kOnHost ? 1 << 20 : 3 << 28;

  static SlabCounts slab_counts(const ProblemView& problem) {
    const int32_t value_slabs = slabs_for(problem.v_head_dim);
    return {.has_low_query = is_quantised(problem.inputs.q_format),
            .has_low_keys = is_quantised(problem.inputs.kv_format),
            .key_slabs_in_term = slabs_for(problem.head_dim),
            .value_groups = (value_slabs + 1) / 2,
            .slabs_in_group = std::min(value_slabs, 2)};
  }

  void make_room(const BatchPlan& plan, ScreenBatch& batch) {
    const auto key_channels = static_cast<int32_t>(batch.problem.head_dim);
    const auto value_channels = static_cast<int32_t>(batch.problem.v_head_dim);
    const int64_t rows = std::ssize(plan.tasks) * kRowsInTile;
    batch.heads = heads_.upload(plan.heads);
    batch.tasks = tasks_.upload(plan.tasks);
    float* floats = floats_.reserve((rows + plan.keys) * key_channels + plan.keys * value_channels);
    RowSize* sizes = sizes_.reserve(rows + 2 * plan.keys);
    batch.queries = {floats, sizes, key_channels};
    batch.keys = {floats + rows * key_channels, sizes + rows, key_channels};
    batch.values = {floats + (rows + plan.keys) * key_channels, sizes + rows + plan.keys,
                    value_channels};
    batch.slabs = slabs_.reserve(plan.keys / kStepKeys * batch.counts.slabs_in_step());
    batch.query_blocks = query_blocks_.reserve(std::ssize(plan.tasks) * batch.counts.key_slabs());
    batch.row_terms = row_terms_.reserve(rows);
    batch.running_values = running_values_.reserve(plan.keys * (value_channels + 1));
  }

  void attend(const ScreenBatch& batch) const {
    auto* kernel = batch.counts.slabs_in_group == 1 ? screen_kernel<1> : screen_kernel<2>;
    // A block takes 12% on Hopper. The rest is cache, from which Q is read at every step.
    check_hip(prefer_shared_percent(kernel, 12 * kBlocksAtOnce + 1), "sizing the cache");
    const dim3 grid(static_cast<unsigned>(batch.tasks.size()),
                    static_cast<unsigned>(batch.counts.value_groups));
    hipLaunchKernelGGL(kernel, grid, dim3(facts_.lanes_in_tile), 0, nullptr, batch);
    check_hip(hipGetLastError(), "starting the screen's kernel");
  }

  KernelFacts facts_ = ask_kernel_facts<ReportScreenFacts>();
  DeviceArray<HeadKeys> heads_;
  DeviceArray<TileTask> tasks_;
  DeviceArray<float> floats_;
  DeviceArray<RowSize> sizes_;
  DeviceArray<HalfSlab> slabs_;
  DeviceArray<Blocks> query_blocks_;
  DeviceArray<RowTerms> row_terms_;
  DeviceArray<double> running_values_;
};

}  // namespace attndiff::screen
