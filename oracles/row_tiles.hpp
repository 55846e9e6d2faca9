// The rows that the GPU oracle checks. It takes them in tiles that share their keys.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cases/problem.hpp"

namespace attndiff {

inline constexpr int64_t kRowsInTile = 64;

/// Neighbouring rows that read one KV head. Those are numbered by query, and then by query head.
struct RowTile {
  int64_t sequence;
  int64_t kv_head;
  int64_t first;
  int64_t count;
  int64_t rows_before;  // in the tiles before this one

  constexpr RowId row(int64_t group, int64_t index) const {
    return {sequence, kv_head * group + (first + index) % group, (first + index) / group};
  }
  /// Those that any of its rows sees.
  template <typename AnyProblem>
  constexpr KeyRange keys(const AnyProblem& problem) const {
    return {problem.keys_of(row(problem.group(), 0)).first,
            problem.keys_of(row(problem.group(), count - 1)).end};
  }
  /// Those that all of them see.
  template <typename AnyProblem>
  constexpr KeyRange common_keys(const AnyProblem& problem) const {
    return {problem.keys_of(row(problem.group(), count - 1)).first,
            problem.keys_of(row(problem.group(), 0)).end};
  }
};

constexpr int64_t rows_in(std::span<const RowTile> tiles) {
  return tiles.empty() ? 0 : tiles.back().rows_before + tiles.back().count;
}

/// An output's rows in the order of their tiles and in its own format, and after them each one's
/// log-sum-exp if the case has that.
struct PackedRows {
  int64_t rows;
  int64_t row_bytes;
  bool with_lse;

  constexpr PackedRows(const ProblemScalars& problem, int64_t count, bool lse)
      : rows(count),
        row_bytes(problem.v_head_dim * bytes_of(problem.out_format())),
        with_lse(lse) {}

  constexpr int64_t lse_offset() const { return (rows * row_bytes + 3) / 4 * 4; }
  constexpr int64_t bytes() const { return lse_offset() + (with_lse ? 4 * rows : 0); }
};

/// All tiles, or about `rows` rows of them. They hold those of audit_rows() and of Eigen's
/// smallest sample, and come in order of sequence, KV head and first row.
std::vector<RowTile> sample_tiles(const Problem& problem, int64_t rows);

/// How many rows of the tiles come before this one; nothing if they do not hold it.
std::optional<int64_t> index_in(std::span<const RowTile> tiles, int64_t group, const RowId& row);

}  // namespace attndiff
