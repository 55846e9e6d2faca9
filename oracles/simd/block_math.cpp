// Compiled once for each instruction set, into the table that ATTNDIFF_BLOCK_MATH names.
//
// Nothing here may share a symbol with other code, or the linker could hand our copy to a caller on
// a CPU that cannot run it. So the build renames Eigen's namespace for each set, the entry points
// inline all that they call, and a test reads the objects' symbols.
#include "oracles/simd/block_math.hpp"

#include <Eigen/Core>
#include <cfloat>
#include <numbers>

#include "oracles/row_stats.hpp"
#include "oracles/simd/float_math.hpp"

namespace attndiff {
namespace {

/// One vector register.
constexpr int64_t kLanes = Eigen::internal::packet_traits<double>::size;
using Lanes = Eigen::Array<double, kLanes, 1>;

/// A tile of a product fills three quarters of the registers: 32 with AVX-512, otherwise 16.
constexpr int kTileVectors = kLanes == 8 ? 4 : 2;
constexpr int kTileColumns = 6;
/// Weights are floored at e^-300, far below every budget, because subnormal arithmetic is slow.
constexpr double kLowestExponent = -300;

Eigen::Map<Lanes> lanes_at(double* first) {
  return Eigen::Map<Lanes>(first);
}

Eigen::Map<const Lanes> lanes_at(const double* first) {
  return Eigen::Map<const Lanes>(first);
}

double* at(const Columns& matrix, int64_t row, int64_t column) {
  return matrix.data + column * matrix.stride + row;
}

/// Eigen's own product would first copy both sides, which at these sizes takes much of its time.
template <int kVectors, int kColumns>
void multiply_tile(const double& factor, Columns left, Columns right, Columns result, int64_t row,
                   int64_t column) {
  Lanes sums[kColumns * kVectors];
#pragma GCC unroll 32
  for (Lanes& sum : sums) sum.setZero();
  for (int64_t k = 0; k < left.count; ++k) {
    Lanes factors[kVectors];
    for (int i = 0; i < kVectors; ++i) factors[i] = lanes_at(at(left, row + i * kLanes, k));
#pragma GCC unroll 32
    for (int i = 0; i < kColumns * kVectors; ++i)
      sums[i] += factors[i % kVectors] * *at(right, k, column + i / kVectors);
  }
#pragma GCC unroll 32
  for (int i = 0; i < kColumns * kVectors; ++i) {
    sums[i] *= factor;
    lanes_at(at(result, row + i % kVectors * kLanes, column + i / kVectors)) = sums[i];
  }
}

[[gnu::flatten]] void multiply(const double& factor, const Columns& left, const Columns& right,
                               const Columns& result) {
  const int64_t tiled = right.count - right.count % kTileColumns;
  for (int64_t row = 0; row < left.rows; row += kTileVectors * kLanes) {
    for (int64_t column = 0; column < tiled; column += kTileColumns)
      multiply_tile<kTileVectors, kTileColumns>(factor, left, right, result, row, column);
  }
  for (int64_t row = 0; row < left.rows; row += 4 * kLanes) {
    for (int64_t column = tiled; column < right.count; ++column)
      multiply_tile<4, 1>(factor, left, right, result, row, column);
  }
}

[[gnu::flatten]] void transpose(const Columns& from, const Columns& to) {
  Eigen::Array<double, kLanes, kLanes> square;
  for (int64_t column = 0; column < from.count; column += kLanes) {
    for (int64_t row = 0; row < from.rows; row += kLanes) {
      for (int i = 0; i < kLanes; ++i) square.col(i) = lanes_at(at(from, row, column + i));
      square.transposeInPlace();
      for (int i = 0; i < kLanes; ++i) lanes_at(at(to, column, row + i)) = square.col(i);
    }
  }
}

[[gnu::flatten]] void row_norms(const Columns& matrix, double* norms) {
  for (int64_t row = 0; row < matrix.rows; row += kLanes) {
    Lanes squares = Lanes::Zero();
    for (int64_t j = 0; j < matrix.count; ++j) squares += lanes_at(at(matrix, row, j)).square();
    for (int i = 0; i < kLanes; ++i)
      norms[row + i] = squares[i] < DBL_MAX ? __builtin_sqrt(squares[i]) : DBL_MAX;
  }
}

[[gnu::flatten]] void squared_column_norms(const Columns& matrix, double* norms) {
  for (int64_t j = 0; j < matrix.count; ++j)
    norms[j] = Eigen::Map<const Eigen::ArrayXd>(at(matrix, 0, j), matrix.rows).square().sum();
}

[[gnu::flatten]] void add_columns(const Columns& matrix, double* sum) {
  const int64_t whole = matrix.rows - matrix.rows % kLanes;
  for (int64_t j = 0; j < matrix.count; ++j) {
    const double* column = at(matrix, 0, j);
    for (int64_t i = 0; i < whole; i += kLanes) lanes_at(sum + i) += lanes_at(column + i);
    for (int64_t i = whole; i < matrix.rows; ++i) sum[i] += column[i];
  }
}

[[gnu::flatten]] double max_score(const ScoredKeys& keys) {
  using Step = Eigen::Array<double, 4 * kLanes, 1>;
  Step largest = Eigen::Map<const Step>(keys.scores);
  for (int64_t j = 4 * kLanes; j < keys.count; j += 4 * kLanes)
    largest = largest.max(Eigen::Map<const Step>(keys.scores + j));
  return largest.maxCoeff();
}

/// Hidden keys land in the last octave, and so would a NaN.
[[gnu::flatten, gnu::noinline]] void count_octaves(const ScoredKeys& keys, double top_octave,
                                                   uint32_t* octaves) {
  int32_t indices[kKeysInBlock];
  for (int64_t j = 0; j < keys.count; j += kLanes) {
    const Lanes below_top = top_octave - lanes_at(keys.scores + j) * std::numbers::log2e;
    const Lanes index = Lanes::Constant(kWeightOctaves - 1).min(below_top).max(0.0);
    for (int i = 0; i < kLanes; ++i) indices[j + i] = static_cast<int32_t>(index[i]);
  }
  // Neighbours often share an octave, and would wait for each other at one counter.
  uint32_t counts[4][kWeightOctaves] = {};
  for (int64_t j = 0; j < keys.count; j += 4) {
    for (int i = 0; i < 4; ++i) ++counts[i][indices[j + i]];
  }
  for (int i = 0; i < kWeightOctaves; ++i)
    octaves[i] += counts[0][i] + counts[1][i] + counts[2][i] + counts[3][i];
}

[[gnu::flatten]] BlockSums weigh(const ScoredKeys& keys, double max_score, double top_octave,
                                 uint32_t* octaves) {
  if (octaves != nullptr) count_octaves(keys, top_octave, octaves);
  Lanes weights = Lanes::Zero();
  Lanes squared_weights = Lanes::Zero();
  Lanes squared_weighted_values = Lanes::Zero();
  Lanes weighted_key_norms = Lanes::Zero();
  Lanes weighted_abs_scores = Lanes::Zero();
  Lanes visible_keys = Lanes::Zero();
  Lanes squared_values = Lanes::Zero();
  for (int64_t j = 0; j < keys.count; j += kLanes) {
    // Finite, so that a weight of zero cancels it. `visible` is then 0 or 1, with no branch.
    const Lanes score = lanes_at(keys.scores + j).max(-DBL_MAX);
    const Lanes visible = (score + DBL_MAX).min(1.0);
    const Lanes weight = visible * (score - max_score).max(kLowestExponent).exp();
    const Lanes squared_value = lanes_at(keys.squared_value_norms + j);
    lanes_at(keys.scores + j) = weight;
    weights += weight;
    squared_weights += weight.square();
    squared_weighted_values += weight.square() * squared_value;
    weighted_key_norms += weight * lanes_at(keys.key_norms + j);
    weighted_abs_scores += weight * score.abs();
    visible_keys += visible;
    squared_values += visible * squared_value;
  }
  const auto visible_count = static_cast<int64_t>(visible_keys.sum());
  if (octaves != nullptr) octaves[kWeightOctaves - 1] -= keys.count - visible_count;
  return {.weights = weights.sum(),
          .squared_weights = squared_weights.sum(),
          .squared_weighted_values = squared_weighted_values.sum(),
          .weighted_key_norms = weighted_key_norms.sum(),
          .weighted_abs_scores = weighted_abs_scores.sum(),
          .keys = visible_count,
          .squared_values = squared_values.sum()};
}

}  // namespace

constinit const BlockMath ATTNDIFF_BLOCK_MATH = {
    multiply,          transpose, row_norms, squared_column_norms,
    add_columns,       max_score, weigh,     float_math::screen_block,
    float_math::narrow};

}  // namespace attndiff
