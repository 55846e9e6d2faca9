#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <vector>

#include "cases/case.hpp"
#include "cases/inputs/input_spec.hpp"
#include "cases/visible_keys.hpp"

namespace attndiff {

/// One output row: one query of one head.
struct RowId {
  int64_t sequence = 0;
  int64_t head = 0;
  int64_t query = 0;

  auto operator<=>(const RowId&) const = default;
};

/// The operator and its logical values: all that an oracle may see.
struct Problem {
  std::vector<SequenceLengths> sequences;
  int64_t heads = 0;
  int64_t kv_heads = 0;
  int64_t head_dim = 0;
  Format dtype = Format::fp32;
  Mask mask{};
  double scale = 0;
  std::vector<float> sinks;  // one for each query head, or none
  InputSpec inputs{};

  int64_t group() const { return heads / kv_heads; }
  KeyRange keys_of(const RowId& row) const {
    return visible_keys(mask, sequences[row.sequence], row.query);
  }
  /// Minus infinity, which takes no share, without sinks.
  double sink_of(int64_t head) const {
    return sinks.empty() ? -std::numeric_limits<double>::infinity() : sinks[head];
  }
  int64_t row_count() const;
  SequenceLengths longest() const;
  /// Query-key pairs that the mask lets through, over all heads.
  double visible_pairs() const;
};

/// The problems that make up a case. There are two where one telescope query alone reads a KV
/// head, since a query sees only the class of keys that it seeks; otherwise one.
std::vector<Problem> problems_of(const Case& c);

/// The first `head_dim` values of `out` become one row of Q, K or V, rounded to the dtype.
void read_input(const Problem& problem, Role role, int64_t sequence, int64_t head, int64_t position,
                double* out);

}  // namespace attndiff
