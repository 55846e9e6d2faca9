#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "harness/judge/lineup/implementation.hpp"
#include "harness/operators/reference.hpp"

namespace attndiff::explain {

/// An error this many times the budget is too large for a near miss to pass as its cause.
inline constexpr double kTellingRatio = 4;

/// Rows of one call's output, beside the truth.
struct Sample {
  Case axes;
  Problem problem;
  int64_t problem_index = 0;
  Method method;
  int64_t splits = 1;  // as reported or asked for, even if there are fewer keys
  bool has_unwritten_rows = false;
  std::vector<RowId> rows{};
  std::vector<float> values{};  // each row ends with its log-sum-exp, if the case asks for that
  Truth truth{};
  /// Each row's error over its budget, and that or its log-sum-exp's, whichever is larger.
  std::vector<double> output_ratios{};
  std::vector<double> ratios{};
  std::shared_ptr<const GatheredKeys> gathered{};  // null where rows see a range of keys
  std::vector<uint8_t> kept{};                     // as in a reply

  /// It refers to the sample.
  InputSource inputs() const;
  /// As the case numbers it.
  RowId row_in_case(size_t row) const;
  size_t width() const { return problem.v_head_dim + (axes.lse ? 1 : 0); }
  std::span<const float> output(size_t row) const {
    return std::span(values).subspan(row * width(), problem.v_head_dim);
  }
  float lse(size_t row) const { return values[(row + 1) * width() - 1]; }
  bool is_wrong(size_t row) const { return ratios[row] > 1; }
  /// Finite rows come first, since more can be read from them. There must be a row.
  size_t worst_row() const;
  double worst_ratio() const;
};

/// How far a row is from `expected`, in budgets. Where that is not finite, the row must not be.
double output_ratio(std::span<const float> actual, std::span<const double> expected, double budget);
double lse_ratio(float actual, double expected, double budget);

/// The error that a row may have before it is `wrong`: its budget and its drift.
double allowance(const Problem& problem, const RowStats& stats, const Method& method);

/// One case's wrong output: a call, or the first step on a cache that went wrong. A telescope case
/// may make each call twice.
struct Specimen {
  std::vector<Sample> samples;

  const Case& axes() const { return samples.front().axes; }
  /// The one with the largest error.
  const Sample& worst() const;
  bool is_telling() const { return worst().worst_ratio() >= kTellingRatio; }
};

/// Nothing unless some row is wrong within `attempts` runs. `also` names rows that are suspect.
/// With `for_probes`, the inputs are those that a probe leaves as they are.
std::optional<Specimen> take_specimen(Implementation& implementation, const Case& c,
                                      int64_t attempts, std::span<const RowId> also = {},
                                      bool for_probes = false);

}  // namespace attndiff::explain
