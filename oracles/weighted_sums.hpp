#pragma once

#include <cmath>
#include <numbers>

#include "numeric/host_device.hpp"
#include "oracles/row_stats.hpp"

namespace attndiff {

/// One row's sums over some keys, of weights w that are not yet normalised.
template <typename Real>
struct WeightedSums {
  Real weights = 0;
  Real squared_weights = 0;
  Real squared_weighted_values = 0;
  Real weighted_key_norms = 0;
  Real weighted_abs_scores = 0;

  ATTNDIFF_HOST_DEVICE void add_key(Real weight, Real score, Real key_norm,
                                    Real squared_value_norm) {
    const Real square = weight * weight;
    weights += weight;
    squared_weights += square;
    squared_weighted_values += square * squared_value_norm;
    weighted_key_norms += weight * key_norm;
    weighted_abs_scores += weight * std::fabs(score);
  }

  /// Multiplies each weight.
  constexpr void scale_by(Real factor) {
    weights *= factor;
    squared_weights *= factor * factor;
    squared_weighted_values *= factor * factor;
    weighted_key_norms *= factor;
    weighted_abs_scores *= factor;
  }

  /// Takes in the weights of other keys, on the same scale.
  template <typename Sums>
  constexpr void add(const Sums& other) {
    weights += other.weights;
    squared_weights += other.squared_weights;
    squared_weighted_values += other.squared_weighted_values;
    weighted_key_norms += other.weighted_key_norms;
    weighted_abs_scores += other.weighted_abs_scores;
  }

  /// Replaces each sum with `change(sum)`.
  template <typename Change>
  ATTNDIFF_HOST_DEVICE void change_each(Change change) {
    weights = change(weights);
    squared_weights = change(squared_weights);
    squared_weighted_values = change(squared_weighted_values);
    weighted_key_norms = change(weighted_key_norms);
    weighted_abs_scores = change(weighted_abs_scores);
  }
};

/// Sets the statistics that follow from the weights w = 2^(score - top) of a row that sees a key.
/// Scores are in octaves: the logit times log2(e).
template <typename Real>
ATTNDIFF_HOST_DEVICE void describe_weights(const WeightedSums<Real>& sums, double top,
                                           double max_weight, double sink, RowStats& stats) {
  using std::numbers::ln2, std::numbers::log2e;
  const double highest = std::fmax(top, sink * log2e);
  const double of_top = std::exp2(top - highest);
  const double of_sink = std::exp2(sink * log2e - highest);
  const double total = sums.weights * of_top + of_sink;
  stats.top_weight = of_top / total;
  stats.spread = std::sqrt(sums.squared_weighted_values) * stats.top_weight;
  stats.weight_norm = std::sqrt(sums.squared_weights) * stats.top_weight;
  stats.max_weight = max_weight * stats.top_weight;
  stats.sink_share = of_sink / total;
  stats.log_sum_exp = highest * ln2 + std::log(total);
  stats.mean_key_norm = sums.weighted_key_norms / sums.weights;
  stats.mean_abs_score = sums.weighted_abs_scores / sums.weights * ln2;
}

}  // namespace attndiff
