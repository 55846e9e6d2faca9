#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "oracles/weighted_sums.hpp"

namespace attndiff {

/// One row's running sums over keys, of weights w = exp(score - max_score).
struct SoftmaxSums : WeightedSums<double> {
  explicit SoftmaxSums(int64_t head_dim)
      : weighted_values(Eigen::VectorXd::Zero(head_dim)), values(Eigen::VectorXd::Zero(head_dim)) {}

  double max_score = -std::numeric_limits<double>::infinity();
  Eigen::VectorXd weighted_values;

  // Unweighted.
  int64_t keys = 0;
  double squared_values = 0;
  Eigen::VectorXd values;
  std::array<uint32_t, kWeightOctaves> octaves{};  // below 2^top_octave()

  double top_octave() const { return std::ceil(max_score * std::numbers::log2e); }

  void raise_max_to(double score) {
    if (score <= max_score) return;
    const double factor = std::exp(max_score - score);
    const double old_top = top_octave();
    max_score = score;
    scale_by(factor);
    weighted_values *= factor;

    const auto shift = static_cast<int>(std::min<double>(top_octave() - old_top, kWeightOctaves));
    std::array<uint32_t, kWeightOctaves> shifted{};
    for (int i = 0; i < kWeightOctaves; ++i)
      shifted[std::min(i + shift, kWeightOctaves - 1)] += octaves[i];
    octaves = shifted;
  }

  /// Takes in sums of weights under the same maximum.
  template <typename Sums>
  void add(const Sums& other) {
    WeightedSums::add(other);
    keys += other.keys;
    squared_values += other.squared_values;
  }

  /// Takes in the sums over another range of keys.
  void merge(SoftmaxSums other) {
    raise_max_to(other.max_score);
    other.raise_max_to(max_score);
    add(other);
    weighted_values += other.weighted_values;
    values += other.values;
    for (int i = 0; i < kWeightOctaves; ++i) octaves[i] += other.octaves[i];
  }
};

}  // namespace attndiff
