#pragma once

#include "oracles/gpu/attend.hpp"
#include "oracles/gpu/finish_rows.hpp"
#include "oracles/gpu/kernel_facts.hpp"
#include "oracles/gpu/operands.hpp"
#include "oracles/gpu/plan.hpp"

namespace attndiff {

/// Runs the oracle's kernels, batch by batch, in scratch memory that it keeps for the next problem.
class Solver {
 public:
  bool has_matrix_instructions() const { return facts_.has_matrix_instructions; }

  /// `batch` comes with the problem as the device sees it, and room for the truth.
  void solve(const ProblemView& problem, std::span<const RowTile> tiles, bool with_octaves,
             Batch batch) {
    const bool needs_census = with_octaves || problem.has_tensor_mask();
    batch.key_slabs = slabs_for(problem.head_dim);
    batch.value_slabs = slabs_for(problem.v_head_dim);
    const bool has_kernel = batch.key_slabs + batch.value_slabs == 2 || batch.value_slabs % 2 == 0;
    batch.is_plain =
        has_kernel && !needs_census && problem.softcap == 0 && problem.alibi_slopes.empty();
    const int64_t vector_bytes =
        sizeof(double) * kChannelsInSlab * (batch.key_slabs + 2 * batch.value_slabs);
    while (!tiles.empty()) {
      BatchPlan plan = take_batch(problem, tiles, kBatchBytes / vector_bytes);
      generate_keys(plan, !needs_census, batch);
      order_and_split(problem, plan);  // while the device does that
      generate_queries(plan, batch);
      const int64_t row_lanes = std::ssize(plan.tasks) * kRowsInTile * kLanesOnRow;
      attend(batch, Pass::weights);
      for_each_index(row_lanes, FinishRows{batch});
      if (!needs_census) continue;
      attend(batch, with_octaves ? Pass::census_with_octaves : Pass::census);
      for_each_index(row_lanes, FinishCensus{batch});
    }
  }

  int64_t scratch_bytes() const {
    return slabs_.bytes() + queries_.bytes() + running_values_.bytes() + partial_outputs_.bytes() +
           partial_sums_.bytes() + tops_.bytes();
  }

  void release_scratch() {
    slabs_.release();
    queries_.release();
    running_values_.release();
    partial_outputs_.release();
    partial_sums_.release();
    tops_.release();
  }

 private:
  /// A batch takes this much scratch memory, and up to one head's more.
  static constexpr int64_t kBatchBytes = kOnHost ? 1 << 21 : 1 << 30;

  void generate_keys(const BatchPlan& plan, bool with_running_values, Batch& batch) {
    const int64_t heads = std::ssize(plan.heads);
    batch.heads = heads_.upload(plan.heads);
    batch.slabs = slabs_.reserve(plan.keys / kKeysInStep * (batch.key_slabs + batch.value_slabs));
    for_each_index(2 * heads * plan.longest, GenerateKeys{batch, plan.longest});
    if (!with_running_values) return;
    batch.running_values = running_values_.reserve(plan.keys * (batch.problem.v_head_dim + 1));
    sum_values(batch, plan.longest);
  }

  /// Also makes room for the rows' sums.
  void generate_queries(const BatchPlan& plan, Batch& batch) {
    batch.splits = plan.splits;
    batch.first_row = plan.first_row;
    batch.rows = plan.rows;
    batch.tasks = tasks_.upload(plan.tasks);
    batch.queries = queries_.reserve(std::ssize(plan.tasks) * kTeamsInTile * batch.key_slabs);
    batch.partial_sums = partial_sums_.reserve(plan.splits * plan.rows);
    batch.partial_outputs =
        partial_outputs_.reserve(plan.splits * plan.rows * batch.problem.v_head_dim);
    batch.tops = tops_.reserve(plan.rows);
    for_each_index(std::ssize(plan.tasks) * kRowsInTile * fp64::kParts, GenerateQueries{batch});
  }

  void attend(const Batch& batch, Pass pass) const {
    const bool in_pairs = batch.is_plain && batch.value_slabs % 2 == 0;
    auto* kernel = batch.is_plain ? attend_kernel<1, true> : attend_kernel<1, false>;
    if (in_pairs) kernel = attend_kernel<2, true>;
    const dim3 grid(static_cast<unsigned>(batch.tasks.size()), static_cast<unsigned>(batch.splits),
                    static_cast<unsigned>(batch.value_slabs / (in_pairs ? 2 : 1)));
    // A block takes 21% on Hopper. The rest is cache, from which Q is read at every step.
    const int blocks = resident_blocks(in_pairs ? 2 : 1, batch.is_plain);
    check_hip(prefer_shared_percent(kernel, 21 * blocks + 1), "sizing the cache");
    hipLaunchKernelGGL(kernel, grid, dim3(facts_.lanes_in_tile), 0, nullptr, batch, pass);
    check_hip(hipGetLastError(), "starting the oracle's kernel");
  }

  KernelFacts facts_ = ask_kernel_facts();
  DeviceArray<HeadKeys> heads_;
  DeviceArray<TileTask> tasks_;
  DeviceArray<Slab> slabs_;
  DeviceArray<QuerySlab> queries_;
  DeviceArray<double> running_values_;
  DeviceArray<RowSums> partial_sums_;
  DeviceArray<double> partial_outputs_;
  DeviceArray<double> tops_;
};

}  // namespace attndiff
