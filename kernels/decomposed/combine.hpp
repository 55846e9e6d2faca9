// The kernel that adds up each row's panels, in order, and after the last pass writes the output.
#pragma once

#include <cfloat>

#include "kernels/decomposed/pass.hpp"

namespace attndiff::decomposed {

/// Adds this pass's panels to four channels of one row.
__device__ inline void add_panels(const Pass& pass, int tile, int row, int quad, RunningQuad& sum) {
  const Plan& plan = pass.plan;
  const int64_t first = int64_t{tile} * plan.blocks_per_pass * plan.rows + row;
  const int64_t end = first + int64_t{plan.blocks_per_pass} * plan.rows;
  float base = sum.base;
  for (int64_t i = first; i < end; i += plan.rows) {
    base = fmaxf(base, pass.workspace.weights[i].base);
  }
  // In fp64, since rising scores shrink the same sums again in every pass.
  const double shrink = base == sum.base ? 1 : exp(double{sum.base} - base);
  sum.base = base;
  sum.total *= shrink;
  for (double& channel : sum.sums) channel *= shrink;

  for (int64_t i = first; i < end; i += plan.rows) {
    const RowWeights weights = pass.workspace.weights[i];
    if (weights.total == 0) continue;  // it saw none of these keys, whatever their values hold
    const double factor = expf(weights.base - base);
    const float* part = pass.workspace.sums + i * plan.value_channels + int64_t{4} * quad;
    sum.total += factor * weights.total;
    ATTNDIFF_UNROLL
    for (int channel = 0; channel < 4; ++channel) sum.sums[channel] += factor * part[channel];
  }
}

template <typename T>
__device__ void write_quad(const AttentionArgs& args, const QueryTile& tile, int row, int quad,
                           const RunningQuad& sum) {
  const auto channel = [&](int i) { return static_cast<float>(sum.sums[i]); };
  OutputRow<T>(args, tile, row, {sum.base, static_cast<float>(sum.total)})
      .store(quad, Float4{channel(0), channel(1), channel(2), channel(3)});
}

/// A block of lanes takes a tile, and a lane four channels of a row.
static __global__ void __launch_bounds__(kLanes)
    combine(const AttentionArgs args, const Pass pass) {
  const int index = static_cast<int>(blockIdx.x);
  const QueryTile tile = pass.tile(args, index);
  const int quads = pass.plan.value_channels / 4;
  RunningQuad* running = pass.workspace.running + int64_t{index} * pass.plan.rows * quads;
  const int step = static_cast<int>(gridDim.y) * kLanes;
  for (int i = static_cast<int>(blockIdx.y * kLanes + threadIdx.x); i < tile.rows * quads;
       i += step) {
    const int row = i / quads;
    const int quad = i % quads;
    RunningQuad sum = pass.first_block == 0 ? RunningQuad{{}, 0, -FLT_MAX} : running[i];
    add_panels(pass, index, row, quad, sum);
    if (!pass.is_last) {
      running[i] = sum;
    } else if (args.format == Format::fp32) {
      write_quad<float>(args, tile, row, quad, sum);
    } else if (args.format == Format::fp16) {
      write_quad<Fp16>(args, tile, row, quad, sum);
    } else {
      write_quad<Bf16>(args, tile, row, quad, sum);
    }
  }
}

}  // namespace attndiff::decomposed
