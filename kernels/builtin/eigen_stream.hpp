// The arithmetic of the `cpu` kernel: fp32 matrix products over blocks of keys.
#pragma once

#include <Eigen/Core>

#include "kernels/builtin/query_tile.hpp"

namespace attndiff {

/// The softmax of a tile's rows over some keys, not normalised. Weights are exp(score - base).
struct StreamedRows {
  StreamedRows() = default;
  StreamedRows(int v_head_dim, int rows);

  /// Adds what other keys gave the same rows.
  void absorb(const StreamedRows& other);
  /// Raises a row's base to at least `top`, and shrinks what it holds to match.
  void raise_base(Eigen::Index row, float top);

  Eigen::ArrayXf base;
  Eigen::ArrayXd total;
  Eigen::MatrixXd sums;  // a column for each row, with channels padded to a multiple of 8
};

StreamedRows stream_keys(const AttentionArgs& args, const QueryTile& tile, KeyRange keys);

void store_rows(const AttentionArgs& args, const QueryTile& tile, const StreamedRows& rows);

}  // namespace attndiff
