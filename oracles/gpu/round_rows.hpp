#pragma once

#include "oracles/problem_view.hpp"
#include "oracles/row_stats.hpp"
#include "oracles/row_tiles.hpp"
#include "runtime/hip.hpp"

namespace attndiff {

/// Rounds the truth of all of a problem's tiles, and numbers it by sequence, head and query. One
/// index for each channel of each row of each tile, whether or not the tile has that row.
struct RoundRows {
  ProblemView problem;
  const RowTile* tiles;
  const double* outputs;
  const RowStats* stats;
  void* out;
  float* lse;

  __device__ void operator()(int64_t index) const {
    const int64_t channels = problem.v_head_dim;
    const RowTile& tile = tiles[index / channels / kRowsInTile];
    const int64_t in_tile = index / channels % kRowsInTile;
    if (in_tile >= tile.count) return;
    const RowId row = tile.row(problem.group(), in_tile);
    const int64_t from = tile.rows_before + in_tile;
    const int64_t to = tile.rows_before - tile.first +
                       row.head % problem.group() * problem.sequences[row.sequence].q + row.query;
    const int64_t c = index % channels;
    const auto value = static_cast<float>(outputs[from * channels + c]);
    const int64_t at = to * channels + c;
    if (problem.dtype == Format::fp16) static_cast<Fp16*>(out)[at] = from_float<Fp16>(value);
    if (problem.dtype == Format::bf16) static_cast<Bf16*>(out)[at] = from_float<Bf16>(value);
    if (problem.dtype == Format::fp32) static_cast<float*>(out)[at] = value;
    if (c == 0) lse[to] = static_cast<float>(stats[from].log_sum_exp);
  }
};

}  // namespace attndiff
