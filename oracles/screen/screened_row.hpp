// What a screen knows of a row, and when that clears it. A screen computes attention with fp32
// sums, which is several times as quick as fp64 and errs far less than a 16-bit kernel may.
#pragma once

#include "oracles/judge_row.hpp"
#include "oracles/weighted_sums.hpp"

namespace attndiff {

/// A screen vouches for a row, and Eigen audits it, to this share of the budget.
inline constexpr double kScreenAccuracy = 0.05;
/// A row whose error is over this share of the budget is left to fp64.
inline constexpr double kMostClearedRatio = 1 - 2 * kScreenAccuracy;

/// One row's sums over its keys, of weights w = 2^(score - top). Scores are in octaves: the logit
/// times log2(e).
struct ScreenSums : WeightedSums<float> {
  /// Sums with it stay exact. A row whose scores are all lower gets no weights, and is not cleared.
  static constexpr float kLowestScore = -0x1p22F;
  /// The score of a key that the row does not see. It is finite, so that a weight of 0 cancels it.
  static constexpr float kHiddenScore = -0x1p100F;

  float top = kLowestScore;
  float max_score = kLowestScore;

  // Unweighted, as in RowStats.
  float query_norm = 0;
  float query_max = 0;
  float value_norm = 0;
  float value_sum_norm = 0;
};

/// A screen's truth of one row. `weighted_values` are the sums of w * v.
class ScreenedRow {
 public:
  ATTNDIFF_HOST_DEVICE ScreenedRow(const ProblemView& problem, const RowId& row,
                                   const ScreenSums& sums, const float* weighted_values)
      : weighted_values_(weighted_values) {
    const double sink = stats.log_sum_exp = problem.sink_of(row.head);
    const int64_t keys = problem.keys_of(row).count();
    if (keys == 0) return;
    stats = {.visible_keys = keys,
             .query_norm = sums.query_norm,
             .query_max = sums.query_max,
             .value_norm = sums.value_norm,
             .value_sum_norm = sums.value_sum_norm,
             .alibi_slope = problem.slope_of(row.head)};
    describe_weights(sums, sums.top, std::exp2(sums.max_score - sums.top), sink, stats);
  }

  ATTNDIFF_HOST_DEVICE double operator[](int64_t channel) const {
    return weighted_values_[channel] * stats.top_weight;
  }

  /// Writes the channels, and gives the statistics with their norm.
  RowStats read(std::span<double> output) const {
    double squares = 0;
    for (int64_t c = 0; c < std::ssize(output); ++c) {
      output[c] = (*this)[c];
      squares += output[c] * output[c];
    }
    RowStats all = stats;
    all.output_norm = std::sqrt(squares);
    return all;
  }

  /// Without the octaves, and without the output's norm until the row is judged.
  RowStats stats;

 private:
  const float* weighted_values_;
};

/// How far a screen's own rounding may take a row and its log-sum-exp from the truth.
struct ScreenError {
  double output;
  double lse;
};

/// That of an fp32 kernel which sums 64 keys at a time, on matrix units that truncate once for each
/// 16 channels. It has no bound where squares may leave fp32's range, or where the scores err so
/// much that the weights are anyone's guess.
ATTNDIFF_HOST_DEVICE inline ScreenError screen_error(const ProblemView& problem,
                                                     const RowStats& row) {
  constexpr double kRoundoff = 0x1p-24;
  constexpr double kLargestNorm = 0x1p50;
  constexpr double kLargestScoreError = 0x1p-6;
  // A GPU brings 64 keys into fp16 under one power of two, so a huge value flushes its neighbours,
  // even in rows that do not see it. Only stored activations range so widely.
  constexpr double kFlushedShare = 0x1p-32;
  constexpr double kUnbounded = std::numeric_limits<double>::infinity();
  if (row.visible_keys == 0) return {0, 0};
  const auto channels = static_cast<double>(problem.head_dim);
  const InputFiles& stored = problem.inputs.files;
  const double largest_key = std::sqrt(channels) * stored.k.largest;
  const double largest_value =
      std::sqrt(static_cast<double>(problem.v_head_dim)) * stored.v.largest;

  const BudgetTerms terms(problem, row);
  const double truncation = kRoundoff * row.mean_abs_score * (2 + channels / 16);
  const double flushed_keys = kFlushedShare * problem.scale * row.query_norm * largest_key;
  const double scores = terms.score_error() + truncation + flushed_keys;
  const double norms =
      row.query_norm + row.mean_key_norm + row.value_norm + largest_key + largest_value;
  const bool is_bounded = norms < kLargestNorm && scores < kLargestScoreError;  // not if NaN
  if (!is_bounded) return {kUnbounded, kUnbounded};
  // A needle's products are all equal, so a CPU's sums of them may all round the same way.
  const double alike = problem.inputs.generator == Generator::needle
                           ? kRoundoff * row.mean_abs_score * channels / 2
                           : 0;
  const double sums = kRoundoff * (16 + std::sqrt(static_cast<double>(row.visible_keys) / 64));
  return {(scores + alike * (1 - row.max_weight)) * terms.sensitivity() +
              sums * (row.output_norm + row.spread) + kFlushedShare * largest_value,
          scores + alike + sums};
}

/// Whether a screen's row is close enough to the truth to stand in for it.
ATTNDIFF_HOST_DEVICE inline bool is_vouched_for(double own_error, double budget) {
  return share_of(own_error, budget) <= kScreenAccuracy;
}

/// Whether fp64 might count the row otherwise in the check that a budget must be able to fail.
ATTNDIFF_HOST_DEVICE inline bool is_barely_blind(double norm, const RowBudget& budget) {
  const auto is_near = [&](double limit) {
    return std::fabs(norm - limit) <= 2 * kScreenAccuracy * limit;
  };
  return is_near(budget.rounding + budget.drift) || is_near(budget.negligible);
}

/// Adds the row to `tally` and returns 0 if the screen clears it. Otherwise the result is positive,
/// and the larger the more the row needs fp64.
ATTNDIFF_HOST_DEVICE inline float screen_row(const ProblemView& problem, const RowId& row,
                                             OutputRow actual, ScreenedRow truth,
                                             const Method& method, ErrorTally& tally) {
  ErrorTally one;
  judge_row(problem, row, actual, truth, truth.stats, method, one);
  const RowBudget budget = summed_budget(problem, truth.stats, method);
  const ScreenError own = screen_error(problem, truth.stats);
  const double ratio = std::fmax(one.budget_ratio, one.lse_ratio);
  if (ratio <= kMostClearedRatio && is_vouched_for(own.output, budget.rounding) &&
      (actual.lse == nullptr || is_vouched_for(own.lse, budget.lse)) &&
      !is_barely_blind(truth.stats.output_norm, budget)) {
    one.screened_rows = 1;
    tally.merge(one);
    return 0;
  }
  // The relative L2 error would shrink if it lacked the bad rows for which fp64 has no time.
  if (std::isfinite(one.squared_error + one.squared_truth)) {
    tally.squared_error += one.squared_error;
    tally.squared_truth += one.squared_truth;
  }
  // Rows that look wrong come before all that only drift.
  const bool looks_wrong = std::fmax(one.drift_ratio, one.lse_ratio) > 1;
  return static_cast<float>(looks_wrong ? 0x1p20 * ratio : 0x1p-20 + ratio);
}

}  // namespace attndiff
