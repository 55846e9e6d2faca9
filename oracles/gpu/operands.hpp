// Generates a batch's Q, K and V in fp64, as they are after rounding and quantising. Slabs are
// filled up with zeros.
#pragma once

#include "cases/inputs/generate.hpp"
#include "cases/inputs/quantised_cache.hpp"
#include "cases/inputs/stored_row.hpp"
#include "oracles/gpu/batch.hpp"

namespace attndiff {

/// Calls `use(channel, value)` for channels `first`, `first + step` and so on, of a token that is
/// not quantised.
template <typename Use>
__device__ void read_rounded(const InputSpec& spec, const Token& token, int first, int step,
                             Use use) {
  const int32_t channels = channels_of(spec, token.role);
  generate_row(spec, token, [&](auto value_at) {
    ATTNDIFF_KEEP_LOOP
    for (int32_t c = first; c < channels; c += step) use(c, rounded_to(spec.dtype, value_at(c)));
  });
}

/// Four indices for each row of each task's tile, whether or not the tile has that row.
struct GenerateQueries {
  Batch batch;

  __device__ void operator()(int64_t index) const {
    const ProblemView& problem = batch.problem;
    const int64_t task = index / fp64::kParts / kRowsInTile;
    const RowTile& tile = batch.tasks[task].tile;
    const auto in_tile = static_cast<int>(index / fp64::kParts % kRowsInTile);
    const auto part = static_cast<int>(index % fp64::kParts);
    QuerySlab* slabs = batch.queries_of(task, in_tile / fp64::kSide);
    const double factor = batch.is_plain ? problem.scale * std::numbers::log2e : 1;
    double squares = 0;
    double largest = 0;
    int next = part;
    const auto store = [&](int c, double value) {
      slabs[c / kChannelsInSlab].strips[c % kChannelsInSlab / fp64::kSide][fp64::strip_index(
          in_tile % fp64::kSide, c % fp64::kSide)] = value * factor;
      squares += value * value;
      largest = fabs(value) > largest ? fabs(value) : largest;
      next += fp64::kParts;
    };
    if (in_tile < tile.count) {
      const RowId row = tile.row(problem.group(), in_tile);
      const Token token{Role::q, row.sequence, row.head, row.query,
                        problem.sequences[row.sequence]};
      if (is_quantised(problem.inputs.q_format)) {
        read_quantised(problem.inputs, token, [&](int c, double value) {
          if (c % fp64::kParts == part) store(c, value);
        });
      } else {
        read_rounded(problem.inputs, token, part, fp64::kParts, store);
      }
    }
    while (next < batch.key_slabs * kChannelsInSlab) store(next, 0);
    for (int bit = 1; bit < fp64::kParts; bit *= 2) {
      squares += __shfl_xor(squares, bit, fp64::kParts);
      largest = fmax(largest, __shfl_xor(largest, bit, fp64::kParts));
    }
    if (in_tile >= tile.count || part != 0) return;
    batch.stats[tile.rows_before + in_tile].query_norm = sqrt(squares);
    batch.stats[tile.rows_before + in_tile].query_max = largest;
  }
};

/// `longest` indices for K and as many for V, for each head.
struct GenerateKeys {
  Batch batch;
  int64_t longest;

  __device__ void operator()(int64_t index) const {
    const HeadKeys& head = batch.heads[index / longest / 2];
    const bool is_value = index / longest % 2 == 1;
    const int64_t key = head.keys.first + index % longest;
    if (key >= head.keys.end) return;
    const SequenceLengths lengths = batch.problem.sequences[head.sequence];
    Slab* step = batch.step_of(head, key);
    const auto in_step = static_cast<int>(key % kKeysInStep);
    double squares = 0;
    int next = 0;
    const auto store = [&](int c, double value) {
      (is_value ? batch.value_channel(step, in_step, c) : Batch::key_channel(step, in_step, c)) =
          value;
      squares += value * value;
      ++next;
    };
    const InputSpec& spec = batch.problem.inputs;
    const Token token{is_value ? Role::v : Role::k, head.sequence, head.kv_head, key, lengths};
    if (key < lengths.kv && is_quantised(spec.kv_format)) {
      read_quantised(spec, token, store);
    } else if (key < lengths.kv) {
      read_rounded(spec, token, 0, 1, store);
    }
    while (next < (is_value ? batch.value_slabs : batch.key_slabs) * kChannelsInSlab)
      store(next, 0);
    batch.norms(step, in_step).at[is_value ? 1 : 0] = is_value ? squares : sqrt(squares);
  }
};

}  // namespace attndiff
