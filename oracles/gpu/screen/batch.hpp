// What the GPU screen's kernels work on: the tiles of as many KV heads as its scratch memory holds.
//
// Keys go in steps of 64. A step is a run of slabs, each of which holds 64 channels of those keys
// in fp16: first K's slabs, and then V's. A step's K, its V and each row of Q are scaled by a power
// of two to fill fp16's range, in which bf16 is then exact too. A dequantised value has more bits,
// and is the sum of a high and a low part.
#pragma once

#include "oracles/gpu/batch.hpp"
#include "oracles/screen/screened_row.hpp"
#include "runtime/fp16_matrix.hpp"

namespace attndiff::screen {

inline constexpr int kStepKeys = 64;
inline constexpr int kStepBlocks = kStepKeys / fp16::kSide;
inline constexpr int kSlabBlocks = kChannelsInSlab / fp16::kSide;
inline constexpr int kTeams = kRowsInTile / fp16::kSide;
inline constexpr int kTileLanes = kTeams * fp16::kLanes;
/// The largest operand of each kind is scaled to about this power of two.
inline constexpr int kFullOctave = 14;

/// 64 keys, or the 64 rows of a tile, by 64 channels.
struct Blocks {
  fp16::Block at[kStepBlocks][kSlabBlocks];
};

struct alignas(16) KeyNorms {
  float of_key[fp16::kColumns];
  float squared_of_value[fp16::kColumns];
};

struct HalfSlab {
  Blocks blocks;
  // The rest is in a step's last slab of K alone.
  KeyNorms norms[kStepKeys / fp16::kColumns];
  /// What the step's operands must be multiplied by.
  float key_unit;
  float value_unit;
};

/// The sizes of one generated row of Q, K or V.
struct RowSize {
  float squared_norm;
  float largest;
};

/// Generated rows of one tensor, in fp32.
struct FloatRows {
  float* values;
  RowSize* sizes;
  int32_t channels;
};

/// What the main kernel needs of a row. Keys count from its head's first.
struct RowTerms {
  int32_t first_key;
  int32_t end_key;
  int32_t own_key;
  float slope;   // in octaves
  float factor;  // makes octaves of a product with the row's operand
};

/// How many slabs there are of each kind. It is the same for all batches of a problem.
struct SlabCounts {
  /// Q * K is a sum of up to three products: of Q's low part, of K's, and of the high parts.
  bool has_low_query = false;
  bool has_low_keys = false;
  int32_t key_slabs_in_term = 0;
  /// A block of lanes takes a group of V's channels, which is one or two slabs wide.
  int32_t value_groups = 0;
  int32_t slabs_in_group = 0;

  constexpr int32_t key_slabs() const {
    return key_slabs_in_term * (1 + (has_low_query ? 1 : 0) + (has_low_keys ? 1 : 0));
  }
  constexpr int32_t value_parts() const { return has_low_keys ? 2 : 1; }
  constexpr int32_t slabs_of_group() const { return value_parts() * slabs_in_group; }
  constexpr int32_t slabs_in_step() const { return key_slabs() + value_groups * slabs_of_group(); }
};

/// Every pointer is the device's. Keys are numbered through the heads, and rows of Q through the
/// tasks.
struct ScreenBatch {
  ProblemView problem;
  SlabCounts counts{};
  std::span<const HeadKeys> heads{};
  std::span<const TileTask> tasks{};
  FloatRows queries{};
  FloatRows keys{};
  FloatRows values{};
  HalfSlab* slabs = nullptr;
  Blocks* query_blocks = nullptr;    // [task][key slab]
  RowTerms* row_terms = nullptr;     // [task][row]
  double* running_values = nullptr;  // see value_sums.hpp

  /// The results of all batches, with rows numbered as in the tiles.
  float* weighted_values = nullptr;
  ScreenSums* sums = nullptr;

  /// For value_sums.hpp.
  __device__ __forceinline__ void read_column(const HeadKeys& head, int64_t first_key, int column,
                                              double (&terms)[kKeysInStep]) const {
    const int64_t first = head.keys_before + first_key;
    ATTNDIFF_UNROLL
    for (int j = 0; j < kKeysInStep; ++j) {
      terms[j] = column < values.channels ? values.values[(first + j) * values.channels + column]
                                          : values.sizes[first + j].squared_norm;
    }
  }
};

}  // namespace attndiff::screen
