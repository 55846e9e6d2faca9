// The kernel between the two products, which turns each panel's dot products into weights.
#pragma once

#include <cfloat>

#include "kernels/builtin/tile_shape.hpp"
#include "kernels/decomposed/pass.hpp"

namespace attndiff::decomposed {

/// Weights are left as exp(score - the row's highest in this panel). Dividing them by their total
/// here would round each one, where equal scores now give weights of exactly 1.
static __global__ void __launch_bounds__(kLanes)
    softmax(const AttentionArgs args, const Pass pass) {
  const Panel panel(args, pass);
  const Plan& plan = pass.plan;
  const auto larger = [](float a, float b) { return b > a ? b : a; };  // never takes on a NaN
  for_each_row(plan.rows, [&](int row, int lane) {
    const int keys = row < panel.tile.rows ? panel.keys : 0;
    const int64_t index = panel.index * plan.rows + (row < plan.rows ? row : 0);
    float* scores = pass.workspace.scores + index * plan.keys;

    float base = -FLT_MAX;  // finite, so that a hidden score minus the base is -inf
    if (keys > 0) {
      const ScoreModifier score_of = panel.tile.score_modifier(args, row);
      for (int key = lane; key < keys; key += kTeamLanes) {
        scores[key] = score_of(scores[key], panel.first_key + key);
        base = larger(base, scores[key]);
      }
    }
    base = fold_lanes<kTeamLanes>(base, larger);

    float total = 0;
    for (int key = lane; row < plan.rows && key < plan.keys; key += kTeamLanes) {
      const float weight = key < keys ? expf(scores[key] - base) : 0;
      scores[key] = weight;
      total += weight;
    }
    if (args.dropout.is_on()) {
      const uint64_t stream = panel.tile.dropout_stream(args, row);
      for (int key = lane; key < keys; key += kTeamLanes)
        scores[key] *= args.dropout.factor(stream, panel.first_key + key);
    }
    total = fold_lanes<kTeamLanes>(total, [](float a, float b) { return a + b; });
    if (lane == 0 && row < plan.rows) pass.workspace.weights[index] = {base, total};
  });
}

}  // namespace attndiff::decomposed
