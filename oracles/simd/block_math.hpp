// The Eigen oracle's arithmetic on one block of keys, built once for each instruction set.
//
// Only plain data crosses this interface: Eigen lays out and aligns its own types differently for
// each set. For the same reason it defines no function, of which the linker would keep any one
// copy.
#pragma once

#include <cstdint>

#include "oracles/simd/float_strip.hpp"

namespace attndiff {

/// Every column is stored with room for a multiple of this many numbers, which may all be read and
/// written.
inline constexpr int64_t kColumnStep = 32;
inline constexpr int64_t kKeysInBlock = 256;

/// A column-major matrix that someone else owns.
struct Columns {
  double* data;
  int64_t rows;
  int64_t count;
  int64_t stride;
};

/// One row's scores on adjacent keys, where minus infinity hides a key.
struct ScoredKeys {
  double* scores;
  const double* key_norms;
  const double* squared_value_norms;
  int64_t count;  // a multiple of kColumnStep, up to kKeysInBlock
};

/// What those keys add to the SoftmaxSums of the same names.
struct BlockSums {
  double weights;
  double squared_weights;
  double squared_weighted_values;
  double weighted_key_norms;
  double weighted_abs_scores;
  int64_t keys;
  double squared_values;
};

struct BlockMath {
  /// result = factor * left * right. By reference, the factor takes no register from the sums.
  void (*multiply)(const double& factor, const Columns& left, const Columns& right,
                   const Columns& result);
  /// `from` needs room for a multiple of kColumnStep columns, and so does `to`.
  void (*transpose)(const Columns& from, const Columns& to);
  /// The length of each row, or the largest double where that is not finite.
  void (*row_norms)(const Columns& matrix, double* norms);
  void (*squared_column_norms)(const Columns& matrix, double* norms);
  /// Adds every column to `sum`, which needs no room beyond the matrix's rows.
  void (*add_columns)(const Columns& matrix, double* sum);
  double (*max_score)(const ScoredKeys& keys);
  /// Replaces each score by its weight exp(score - max_score), which is zero for hidden keys alone,
  /// and counts the others in `octaves` below 2^top_octave, unless that is null.
  BlockSums (*weigh)(const ScoredKeys& keys, double max_score, double top_octave,
                     uint32_t* octaves);

  /// The screen's. It adds a block's keys to a strip's sums.
  void (*screen_block)(const FloatBlock& block, FloatStrip& strip);
  /// Rounds to fp32, and returns the sum of the squares.
  double (*narrow)(const double* from, int64_t count, float* to);
};

extern const BlockMath kBlockMathBaseline;
extern const BlockMath kBlockMathAvx2;
extern const BlockMath kBlockMathAvx512;

}  // namespace attndiff
