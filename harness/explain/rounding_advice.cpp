#include "harness/explain/rounding_advice.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace attndiff::explain {
namespace {

/// A rounding that widens a row's budget this much would mostly put the row over the plain one.
constexpr double kTellingWidening = 16;
/// With fewer keys, the weights may well be exact in any format.
constexpr int64_t kLeastKeys = 8;

/// A kernel on fp32 inputs has no reason to hold anything in 8 or 16 bits.
bool suits_formats(Declaration declaration, const Problem& problem) {
  using enum Declaration;
  if (declaration == output_truncated || declaration == scaled_q_rounded) return true;
  if (problem.dtype != Format::fp32) return true;
  const Format cache = problem.inputs.kv_format;
  if (declaration == q_int8) return cache == Format::int8 || is_ggml_block(cache);
  return declaration == weights_fp8 && is_scaled_byte(cache) && cache != Format::int8;
}

/// A declaration's terms go by the dtype, so it is held to that of the last specimen.
std::vector<const Sample*> samples_in_one_dtype(std::span<const Specimen> specimens) {
  std::vector<const Sample*> samples;
  for (const Specimen& specimen : specimens) {
    if (specimen.axes().dtype != specimens.back().axes().dtype) continue;
    for (const Sample& sample : specimen.samples) samples.push_back(&sample);
  }
  return samples;
}

Method declaring(Method method, const std::vector<std::string>& names) {
  for (const std::string& name : names) method.rounding.declare(name);
  return method;
}

/// Whether an eighth of the channels hold nearly all of a row's error. Of noise they hold half.
bool errs_in_few_channels(const Sample& sample, size_t row) {
  const std::span<const float> actual = sample.output(row);
  std::vector<double> squares;
  for (size_t c = 0; c < actual.size(); ++c)
    squares.push_back(std::pow(actual[c] - sample.truth.output(row)[c], 2));
  std::ranges::sort(squares, std::greater());
  const auto few = squares.begin() + std::ssize(squares) / 8;
  return std::accumulate(squares.begin(), few, 0.0) > 19 * std::accumulate(few, squares.end(), 0.0);
}

/// Rounding touches every channel, while a clamp or a wrong address strikes some.
bool looks_like_noise(std::span<const Sample* const> samples) {
  int64_t lead = 0;
  for (const Sample* sample : samples) {
    if (sample->problem.inputs.generator == Generator::outlier) continue;
    for (size_t i = 0; i < sample->rows.size(); ++i) {
      if (sample->is_wrong(i) && sample->output_ratios[i] > 1)
        lead += errs_in_few_channels(*sample, i) ? -1 : 1;
    }
  }
  return lead >= 0;
}

/// Rounding touches every row too. So most of those that it would put far over budget must be
/// wrong.
bool would_spare_no_rows(std::span<const Sample* const> samples,
                         const std::vector<std::string>& names) {
  int64_t lead = 0;
  for (const Sample* sample : samples) {
    if (sample->problem.has_closed_form()) continue;  // its weights are exact in any format
    const Method method = declaring(sample->method, names);
    for (size_t i = 0; i < sample->rows.size(); ++i) {
      const RowStats& stats = sample->truth.stats[i];
      const double plain = allowance(sample->problem, stats, sample->method);
      if (stats.visible_keys >= kLeastKeys &&
          allowance(sample->problem, stats, method) >= kTellingWidening * plain)
        lead += sample->is_wrong(i) ? 1 : -1;
    }
  }
  return lead >= 0;
}

/// Stops at the first row that is over budget.
double ratio_with(std::span<const Sample* const> samples, const std::vector<std::string>& names) {
  double worst = 0;
  for (const Sample* sample : samples) {
    const Method method = declaring(sample->method, names);
    for (size_t i = 0; i < sample->rows.size(); ++i) {
      if (!sample->is_wrong(i)) continue;
      const RowStats& stats = sample->truth.stats[i];
      const RowBudget budget = row_budget(sample->problem, stats, method);
      // Declarations only widen a budget, so this keeps a lost NaN wrong.
      worst = std::max(worst, sample->output_ratios[i] *
                                  allowance(sample->problem, stats, sample->method) /
                                  (budget.rounding + budget.drift));
      if (sample->axes.lse)
        worst = std::max(worst, lse_ratio(sample->lse(i), stats.log_sum_exp, budget.lse));
      if (worst > 1) return worst;
    }
  }
  return worst;
}

}  // namespace

std::vector<RoundingAdvice> advise_on_rounding(std::span<const Specimen> specimens) {
  std::vector<RoundingAdvice> advice;
  const std::vector<const Sample*> samples = samples_in_one_dtype(specimens);
  if (samples.empty() || !looks_like_noise(samples)) return advice;
  const auto consider = [&](const std::vector<std::string>& names) {
    const double ratio = ratio_with(samples, names);
    if (ratio <= 1 && would_spare_no_rows(samples, names)) advice.push_back({names, ratio});
  };
  std::vector<std::string> suited;
  for (size_t i = 0; i < declaration_names().size(); ++i) {
    if (suits_formats(static_cast<Declaration>(i), samples.back()->problem))
      suited.push_back(declaration_names()[i]);
  }
  for (const std::string& name : suited) consider({name});
  if (advice.empty()) {
    for (size_t i = 0; i < suited.size(); ++i) {
      for (size_t j = i + 1; j < suited.size(); ++j) consider({suited[i], suited[j]});
    }
  }
  std::ranges::stable_sort(advice, std::greater(), &RoundingAdvice::budget_ratio);
  return advice;
}

}  // namespace attndiff::explain
