// What the GPU oracle's kernels work on: the tiles of as many KV heads as its scratch memory holds.
//
// Keys go in steps of 32. A step is a run of slabs, each of which holds 64 channels of those keys
// in fp64 and in the order that the matrix instructions read: first K's slabs, and then V's. So the
// main kernel streams one stretch of memory, whatever the head size.
#pragma once

#include <numbers>

#include "oracles/problem_view.hpp"
#include "oracles/row_tiles.hpp"
#include "oracles/weighted_sums.hpp"
#include "runtime/fp64_matrix.hpp"
#include "runtime/settle.hpp"

namespace attndiff {

inline constexpr int kKeysInStep = 32;
inline constexpr int kChannelsInSlab = 64;
inline constexpr int kKeyBlocks = kKeysInStep / fp64::kSide;
inline constexpr int kChannelBlocks = kChannelsInSlab / fp64::kSide;
inline constexpr int kTeamsInTile = kRowsInTile / fp64::kSide;
inline constexpr int kLanesInTile = kTeamsInTile * fp64::kLanes;

constexpr int32_t slabs_for(int64_t channels) {
  return static_cast<int32_t>((channels - 1) / kChannelsInSlab + 1);
}

struct alignas(16) Slab {
  double blocks[kChannelBlocks][kKeyBlocks][fp64::kBlockValues];
  /// |k| and |v|^2 of each key, in the last slab of K.
  fp64::Pack<2> norms[kKeysInStep];

  /// The keys that a team's lanes read at once lie side by side.
  __device__ static unsigned norm_index(unsigned key) {
    return key % fp64::kColumns * (kKeysInStep / fp64::kColumns) + key / fp64::kColumns;
  }
};

/// Sixteen rows of Q, for one slab of K.
struct alignas(16) QuerySlab {
  double strips[kChannelBlocks][fp64::kBlockValues];
};

/// The keys of one KV head that the batch's tiles see, widened to whole steps.
struct HeadKeys {
  int64_t sequence;
  int64_t kv_head;
  KeyRange keys;
  int64_t keys_before;  // in the batch's earlier heads
};

struct TileTask {
  RowTile tile;
  int64_t head;  // an index into the batch's heads
};

/// One row's sums over some keys, of weights w = 2^(score - top). Scores are in octaves: the logit
/// times log2(e). `top` is a whole number, so moving it scales the sums exactly.
struct RowSums : WeightedSums<double> {
  /// No score is as low, and sums with it stay exact.
  static constexpr double kLowestTop = -0x1p44;

  double top = kLowestTop;
  double max_weight = 0;  // to 20 bits, which is plenty for a budget

  /// What a weight is multiplied by when `top` rises to `other`.
  __device__ double factor_for(double other) const {
    return ldexp(1.0, static_cast<int>(fmax(top - other, -2000.0)));
  }

  __device__ double raise_top_to(double other) {
    const double factor = factor_for(other);
    top = other;
    max_weight *= factor;
    scale_by(factor);
    return factor;
  }

  __device__ void merge(RowSums other) {
    raise_top_to(fmax(top, other.top));
    other.raise_top_to(top);
    max_weight = fmax(max_weight, other.max_weight);
    add(other);
  }
};

template <typename Real>
__device__ __forceinline__ void settle_sums(WeightedSums<Real>& sums) {
  settle(sums.weights, sums.squared_weights, sums.squared_weighted_values, sums.weighted_key_norms,
         sums.weighted_abs_scores);
}

/// Every pointer is the device's. Rows are numbered as in the tiles.
struct Batch {
  ProblemView problem;
  /// Whether a quick kernel takes it. Then nothing changes a score but the scale, which Q carries
  /// along with log2(e).
  bool is_plain = true;
  int32_t key_slabs = 0;
  int32_t value_slabs = 0;
  int64_t splits = 1;
  int64_t first_row = 0;
  int64_t rows = 0;

  std::span<const HeadKeys> heads{};
  std::span<const TileTask> tasks{};
  Slab* slabs = nullptr;
  QuerySlab* queries = nullptr;       // [task][team][key slab]
  double* running_values = nullptr;   // [key][channel, then |v|^2]; see value_sums.hpp
  RowSums* partial_sums = nullptr;    // [split][row]
  double* partial_outputs = nullptr;  // [split][row][channel]
  double* tops = nullptr;             // [row], once the splits are merged

  /// The truth, of all batches.
  double* outputs = nullptr;
  RowStats* stats = nullptr;

  __device__ Slab* step_of(const HeadKeys& head, int64_t key) const {
    return slabs +
           (head.keys_before + key - head.keys.first) / kKeysInStep * (key_slabs + value_slabs);
  }
  __device__ QuerySlab* queries_of(int64_t task, int team) const {
    return queries + (task * kTeamsInTile + team) * key_slabs;
  }
  __device__ int64_t partial_index(int64_t split, int64_t row) const {
    return split * rows + row - first_row;
  }

  __device__ static double& key_channel(Slab* step, int key, int channel) {
    return element(step, key, channel, fp64::block_index(channel % fp64::kSide, key % fp64::kSide));
  }
  __device__ double& value_channel(Slab* step, int key, int channel) const {
    return element(step + key_slabs, key, channel,
                   fp64::block_index(key % fp64::kSide, channel % fp64::kSide));
  }
  __device__ fp64::Pack<2>& norms(Slab* step, int key) const {
    return step[key_slabs - 1].norms[Slab::norm_index(key)];
  }

  /// For value_sums.hpp.
  __device__ __forceinline__ void read_column(const HeadKeys& head, int64_t first_key, int column,
                                              double (&terms)[kKeysInStep]) const {
    Slab* step = step_of(head, head.keys.first + first_key);
    ATTNDIFF_UNROLL
    for (int j = 0; j < kKeysInStep; ++j)
      terms[j] =
          column < problem.v_head_dim ? value_channel(step, j, column) : norms(step, j).at[1];
  }

 private:
  __device__ static double& element(Slab* first, int key, int channel, int index) {
    return first[channel / kChannelsInSlab]
        .blocks[channel % kChannelsInSlab / fp64::kSide][key / fp64::kSide][index];
  }
};

}  // namespace attndiff
