// The arithmetic of the CPU's screen. It is part of block_math.cpp, and keeps to that file's rules.
#pragma once

#include <Eigen/Core>

#include "oracles/simd/float_strip.hpp"

namespace attndiff::float_math {
// NOLINTNEXTLINE(misc-anonymous-namespace-in-header): each instruction set needs its own.
namespace {

constexpr int kLanes = Eigen::internal::packet_traits<float>::size < 4
                           ? 4
                           : Eigen::internal::packet_traits<float>::size;
// NOLINTBEGIN(modernize-use-using): GCC drops attributes from an alias.
typedef float Floats __attribute__((vector_size(4 * kLanes), may_alias));
typedef int32_t Ints __attribute__((vector_size(4 * kLanes), may_alias));
// NOLINTEND(modernize-use-using)

/// A tile of a product fills three quarters of the registers: 32 with AVX-512, otherwise 16.
constexpr int kVectors = 3;
constexpr int kColumns = kLanes == 16 ? 8 : 4;
constexpr int kRows = kVectors * kLanes;

constexpr float kHidden = -0x1p100F;
/// A weight further below the top is zero, because subnormal arithmetic is slow.
constexpr float kLowestOctave = -48;

/// Some rows of a strip, from `row` on, and the keys of a block that any of them sees.
struct Part {
  int row;
  int first_key;
  int end_key;
  Floats scores[kKeysInFloatBlock][kVectors];

  Floats& of(AcrossRows<float>& numbers, int vector) const {
    return *reinterpret_cast<Floats*>(&numbers.at[row + vector * kLanes]);
  }
  Ints of(const AcrossRows<int32_t>& numbers, int vector) const {
    return *reinterpret_cast<const Ints*>(&numbers.at[row + vector * kLanes]);
  }
};

inline Floats larger(Floats a, Floats b) {
  return a > b ? a : b;
}

inline Floats magnitude(Floats x) {
  return reinterpret_cast<Floats>(reinterpret_cast<Ints>(x) & INT32_MAX);
}

/// Adding this rounds a float to a whole number, which is then in its low bits.
constexpr float kRounder = 0x1.8p23F;

/// 2^(score - top) to within 2^-22, where `top` is whole and about as large as any score.
inline Floats weight_of(Floats score, Floats top) {
  const Floats offset = kRounder - top;
  const Floats rounded = score + offset;
  const Floats rest = score - (rounded - offset);
  Floats power = rest * 0.0013276472F + 0.009675542F;
  power = power * rest + 0.05550713F;
  power = power * rest + 0.2402212F;
  power = power * rest + 0.69314694F;
  power = power * rest + 1.0F;
  // NOLINTNEXTLINE(modernize-use-using): as above.
  typedef uint32_t Bits __attribute__((vector_size(4 * kLanes)));
  const Bits bits = reinterpret_cast<Bits>(power) + (reinterpret_cast<Bits>(rounded) << 23);
  return reinterpret_cast<Floats>(reinterpret_cast<Ints>(bits) &
                                  (rounded > kRounder + kLowestOctave));
}

/// Calls `use(column, vector, sum)` with the sums over k of left[k][vector] * right(k, column).
/// `left` advances by `left_step` vectors.
template <typename Use>
void multiply_tile(const Floats* left, int64_t left_step, const float* right, int64_t k_step,
                   int64_t column_step, int count, Use use) {
  Floats sums[kColumns][kVectors] = {};
#pragma GCC unroll 2
  for (int k = 0; k < count; ++k, left += left_step, right += k_step) {
    const Floats factors[kVectors] = {left[0], left[1], left[2]};
#pragma GCC unroll 24
    for (int i = 0; i < kColumns * kVectors; ++i)
      sums[i / kVectors][i % kVectors] += factors[i % kVectors] * right[i / kVectors * column_step];
  }
#pragma GCC unroll 24
  for (int i = 0; i < kColumns * kVectors; ++i)
    use(i / kVectors, i % kVectors, sums[i / kVectors][i % kVectors]);
}

[[gnu::flatten, gnu::noinline]] inline void score(const FloatBlock& block, FloatStrip& strip,
                                                  Part& part) {
  for (int key = part.first_key; key < part.end_key; key += kColumns) {
    multiply_tile(&part.of(strip.queries[0], 0), kRowsInFloatStrip / kLanes,
                  block.keys + key * block.key_stride, 1, block.key_stride, block.head_dim,
                  [&](int column, int v, Floats sum) { part.scores[key + column][v] = sum; });
  }
}

/// The cap, then ALiBi, then the rows' ranges.
inline void modify(const FloatBlock& block, FloatStrip& strip, Part& part) {
  if (block.cap > 0) {
    for (int key = part.first_key; key < part.end_key; ++key) {
      Eigen::Map<Eigen::Array<float, kRows, 1>> scores(reinterpret_cast<float*>(part.scores[key]));
      scores = (scores * (1 / block.cap)).tanh() * block.cap;
    }
  }
  if (!block.has_slopes &&
      strip.first_keys.at[part.row + kRows - 1] <= block.first_key + part.first_key &&
      strip.end_keys.at[part.row] >= block.first_key + part.end_key)
    return;
  for (int v = 0; v < kVectors; ++v) {
    const Ints first = part.of(strip.first_keys, v) - block.first_key;
    const Ints end = part.of(strip.end_keys, v) - block.first_key;
    const Ints own = part.of(strip.own_keys, v) - block.first_key;
    for (int key = part.first_key; key < part.end_key; ++key) {
      const Floats distance = magnitude(__builtin_convertvector(own - key, Floats));
      const Floats biased = part.scores[key][v] - part.of(strip.slopes, v) * distance;
      part.scores[key][v] = ((first <= key) & (end > key)) ? biased : Floats{} + kHidden;
    }
  }
}

/// Replaces scores with weights. `factors` get what the rows' earlier sums are multiplied by.
[[gnu::flatten, gnu::noinline]] inline void weigh(const FloatBlock& block, FloatStrip& strip,
                                                  Part& part, Floats (&factors)[kVectors]) {
  Floats most[kVectors];
  for (int v = 0; v < kVectors; ++v) most[v] = part.of(strip.max_score, v);
  for (int key = part.first_key; key < part.end_key; key += 2) {
    for (int v = 0; v < kVectors; ++v)
      most[v] = larger(most[v], larger(part.scores[key][v], part.scores[key + 1][v]));
  }
  for (int v = 0; v < kVectors; ++v) {
    const Floats top = most[v] + kRounder - kRounder;
    const Floats factor = factors[v] = weight_of(part.of(strip.top, v), top);
    part.of(strip.max_score, v) = most[v];
    part.of(strip.top, v) = top;
    Floats weights{};
    Floats squared_weights{};
    Floats squared_weighted_values{};
    Floats weighted_key_norms{};
    Floats weighted_abs_scores{};
    for (int key = part.first_key; key < part.end_key; ++key) {
      const Floats score = part.scores[key][v];
      const Floats weight = part.scores[key][v] = weight_of(score, top);
      const Floats square = weight * weight;
      weights += weight;
      squared_weights += square;
      squared_weighted_values += square * block.squared_value_norms[key];
      weighted_key_norms += weight * block.key_norms[key];
      weighted_abs_scores += weight * magnitude(score);
    }
    const auto add = [&](AcrossRows<float>& sums, Floats of_old, Floats added) {
      part.of(sums, v) = part.of(sums, v) * of_old + added;
    };
    add(strip.weights, factor, weights);
    add(strip.squared_weights, factor * factor, squared_weights);
    add(strip.squared_weighted_values, factor * factor, squared_weighted_values);
    add(strip.weighted_key_norms, factor, weighted_key_norms);
    add(strip.weighted_abs_scores, factor, weighted_abs_scores);
  }
}

[[gnu::flatten, gnu::noinline]] inline void add_values(const FloatBlock& block, FloatStrip& strip,
                                                       const Part& part,
                                                       const Floats (&factors)[kVectors]) {
  for (int channel = 0; channel < block.v_head_dim; channel += kColumns) {
    multiply_tile(part.scores[part.first_key], kVectors,
                  block.values + part.first_key * block.value_stride + channel, block.value_stride,
                  1, part.end_key - part.first_key, [&](int column, int v, Floats sum) {
                    Floats& total = part.of(strip.weighted_values[channel + column], v);
                    total = total * factors[v] + sum;
                  });
  }
}

[[gnu::flatten]] inline void screen_block(const FloatBlock& block, FloatStrip& strip) {
  constexpr int kKeys = kKeysInFloatBlock;
  Part part;
  for (part.row = 0; part.row < kRowsInFloatStrip; part.row += kRows) {
    const int first = strip.first_keys.at[part.row] - block.first_key;
    const int end = strip.end_keys.at[part.row + kRows - 1] - block.first_key;
    part.first_key = first > 0 ? first / kColumns * kColumns : 0;
    part.end_key = end < kKeys ? (end + kColumns - 1) / kColumns * kColumns : kKeys;
    if (part.first_key >= part.end_key) continue;
    Floats factors[kVectors];
    score(block, strip, part);
    modify(block, strip, part);
    weigh(block, strip, part, factors);
    add_values(block, strip, part, factors);
  }
}

[[gnu::flatten]] inline double narrow(const double* from, int64_t count, float* to) {
  const Eigen::Map<const Eigen::ArrayXd> values(from, count);
  for (int64_t c = 0; c < count; ++c) to[c] = static_cast<float>(from[c]);
  return values.square().sum();
}

}  // namespace
}  // namespace attndiff::float_math
