// The softmax's own arithmetic.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {
namespace {

Guess scale_times(double factor) {
  return altered(fmt::format("the softmax scale is {:.5g} times what it should be", factor),
                 [factor](Model& m) { m.problem.scale *= factor; });
}

/// The predicted row less the observed one.
std::vector<double> scale_residual(const Sample& s, size_t row, double log_factor) {
  std::vector<double> residual =
      scale_times(std::exp(log_factor)).predict(s, {&row, 1}).truth.outputs;
  for (size_t c = 0; c < residual.size(); ++c) residual[c] -= s.output(row)[c];
  return residual;
}

double dot_product(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// The best of a coarse grid, and then Gauss-Newton steps.
double fitted_scale_factor(const Sample& s, size_t row) {
  constexpr int kGridEnd = 5;
  constexpr int kMostSteps = 8;
  constexpr double kNudge = 1e-6;
  double best = 0;
  double least = HUGE_VAL;
  for (int point = -kGridEnd; point <= kGridEnd; ++point) {
    const std::vector<double> residual = scale_residual(s, row, 0.7 * point);
    if (const double squares = dot_product(residual, residual); squares < least) {
      least = squares;
      best = 0.7 * point;
    }
  }
  for (int i = 0; i < kMostSteps; ++i) {
    const std::vector<double> residual = scale_residual(s, row, best);
    std::vector<double> slope = scale_residual(s, row, best + kNudge);
    for (size_t c = 0; c < slope.size(); ++c) slope[c] = (slope[c] - residual[c]) / kNudge;
    const double step = -dot_product(slope, residual) / dot_product(slope, slope);
    if (!std::isfinite(step) || std::abs(step) < 1e-9) break;
    best += std::clamp(step, -0.5, 0.5);
  }
  return std::exp(best);
}

Guesses wrong_scale(const Sample& s, size_t row) {
  if (!is_finite_row(s, row)) return {};
  const double fitted = fitted_scale_factor(s, row);
  Guesses guesses = {
      altered("the softmax scale is left out", [](Model& m) { m.problem.scale = 1; }),
      altered("the softmax scale is applied twice",
              [](Model& m) { m.problem.scale *= m.problem.scale; }),
      altered("the softmax scale is 1/sqrt(head_dim), whatever is asked for", [](Model& m) {
        m.problem.scale = 1 / std::sqrt(static_cast<double>(m.problem.head_dim));
      })};
  for (const double factor :
       {std::numbers::log2e, std::numbers::ln2, std::round(fitted * 100) / 100, fitted}) {
    if (std::abs(factor / fitted - 1) < 0.01) guesses.push_back(scale_times(factor));
  }
  return guesses;
}

Guesses floored_maximum(const Sample& s, size_t row) {
  // Below this, exp() is zero in fp32.
  constexpr double kUnderflow = -104;
  return guess_if(
      is_zero_row(s, row),
      "the running maximum starts at 0 or thereabouts, so a row of very low scores underflows",
      [](Model& m) {
        m.rescore([](const RowId&, int64_t, double score) {
          return score < kUnderflow ? kHiddenScore : score;
        });
      });
}

Guesses empty_row_nan(const Sample& s, size_t row) {
  return guess_if(!is_finite_row(s, row), "a row that sees no key divides 0 by 0", [](Model& m) {
    m.finish = [](const RowId&, std::span<double> output, RowStats& stats) {
      if (stats.log_sum_exp == kHiddenScore) std::ranges::fill(output, kNotANumber);
    };
  });
}

Guesses lse_convention(const Sample& s, size_t row) {
  if (s.output_ratios[row] > 1) return {};
  const auto converted = [](const char* text, double (*convert)(const RowStats&)) {
    return Guess{text, [convert](const Sample& sample, RowIndices rows) {
                   Prediction prediction = true_rows(sample, rows);
                   for (RowStats& stats : prediction.truth.stats)
                     stats.log_sum_exp = convert(stats);
                   return prediction;
                 }};
  };
  return {converted("the log-sum-exp is in base 2",
                    [](const RowStats& r) { return r.log_sum_exp * std::numbers::log2e; }),
          converted("the log-sum-exp leaves out the sink",
                    [](const RowStats& r) { return r.log_sum_exp + std::log1p(-r.sink_share); }),
          converted("the log-sum-exp of a row that sees no key is +inf", [](const RowStats& r) {
            return r.log_sum_exp == kHiddenScore ? HUGE_VAL : r.log_sum_exp;
          })};
}

}  // namespace

Hypotheses softmax_hypotheses() {
  return {{"wrong-scale", wrong_scale},
          {"floored-maximum", floored_maximum, "rows-zero keys-lost pool-size-wrapped"},
          {"empty-row-nan", empty_row_nan},
          {"lse-convention", lse_convention}};
}

}  // namespace attndiff::explain
