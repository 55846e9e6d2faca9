// The kernel that copies each panel's queries, keys and values into plain fp32 matrices.
#pragma once

#include "kernels/builtin/kv_reader.hpp"
#include "kernels/decomposed/pass.hpp"

namespace attndiff::decomposed {

/// A lane's share of one row: `read(channel)` for the first `channels`, and then zeros.
template <typename Read>
__device__ __forceinline__ void fill_row(float* row, int size, int channels, int lane, Read read) {
  for (int channel = lane; channel < size; channel += kTeamLanes) {
    row[channel] = channel < channels ? read(channel) : 0;
  }
}

__device__ inline void gather_queries(const AttentionArgs& args, const Pass& pass,
                                      const Panel& panel) {
  const Plan& plan = pass.plan;
  const QueryTile& tile = panel.tile;
  for_each_row(plan.rows, [&](int row, int lane) {
    if (row >= plan.rows) return;
    const int64_t from = tile.offset_in(args.q, row);
    fill_row(pass.workspace.queries + (panel.index * plan.rows + row) * plan.key_channels,
             plan.key_channels, row < tile.rows ? args.head_dim : 0, lane,
             [&](int channel) { return args.query(from, channel); });
  });
}

__device__ inline void gather_keys(const AttentionArgs& args, const KvTensor& tensor,
                                   const Panel& panel, int keys, int channels, float* matrices) {
  const KvReader head{args, tensor, panel.tile.sequence, panel.tile.kv_head, panel.tile.keys};
  for_each_row(keys, [&](int key, int lane) {
    if (key >= keys) return;
    const bool exists = key < panel.keys;
    const KvRow from = exists ? head.find(panel.first_key + key) : KvRow{};
    fill_row(matrices + (panel.index * keys + key) * channels, channels,
             exists ? tensor.channels : 0, lane, [&](int channel) { return from.at(channel); });
  });
}

/// Padding is never read, and becomes zeros: a weight of 0 would not cancel a NaN there.
static __global__ void __launch_bounds__(kLanes) gather(const AttentionArgs args, const Pass pass) {
  const Panel panel(args, pass);
  const Plan& plan = pass.plan;
  gather_queries(args, pass, panel);
  gather_keys(args, args.k, panel, plan.keys, plan.key_channels, pass.workspace.keys);
  gather_keys(args, args.v, panel, plan.keys, plan.value_channels, pass.workspace.values);
}

}  // namespace attndiff::decomposed
