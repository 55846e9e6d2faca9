// The pass rule. A flash kernel takes exact inputs, computes scores and sums in fp32, rounds the
// weights to the dtype for the second product, and rounds the output. Each term bounds one of those
// steps, with independent errors added in squares. The constant factors are fitted, not proved.
#include "oracles/budget.hpp"

#include <algorithm>
#include <cmath>

namespace attndiff {
namespace {

constexpr double kFp32Roundoff = 0x1p-24;
/// Half of fp16's smallest subnormal, and its smallest normal number.
constexpr double kFp16Underflow = 0x1p-25;
constexpr double kFp16LeastNormal = 0x1p-14;
/// Past this many keys an fp16 accumulator's loss is real, and no declaration covers it.
constexpr double kFp16AccumulatorKeys = 1000;

class Terms {
 public:
  Terms(const Problem& problem, const RowStats& row)
      : problem_(problem),
        row_(row),
        telescope_(is_telescope(problem.inputs.generator)),
        u_(unit_roundoff(problem.dtype)),
        n_(static_cast<double>(row.visible_keys)),
        root_d_(std::sqrt(static_cast<double>(problem.head_dim))),
        output_(row.output_norm),
        // A telescope row's weights are all one number, so their rounding scales the whole row.
        spread_(telescope_ ? output_ : row.spread),
        largest_share_(std::max(row.max_weight, row.sink_share)) {}

  /// Rounding the output errs by u*O, and rounding each weight by u*X.
  double storage() const { return u_ * (output_ + spread_); }

  /// An fp32 dot product errs by about e*|q||k|, and its sqrt(d) partial sums by e*|score|/2 each.
  double scores() const {
    return kFp32Roundoff * sensitivity() *
           (problem_.scale * row_.query_norm * row_.mean_key_norm +
            root_d_ * row_.mean_abs_score / 2);
  }

  /// exp and the division err by about 2e, a stored log-sum-exp by e*|L|, and n additions by
  /// e*sqrt(n).
  double sums() const {
    return kFp32Roundoff * (2 + std::abs(row_.log_sum_exp) + std::sqrt(n_)) * (output_ + spread_);
  }

  /// Each of k telescope partials is k times the row and has weight 1/k, so each adds a whole
  /// error.
  double merge(int64_t splits) const {
    if (!telescope_ || splits < 2) return 0;
    return kFp32Roundoff * (1 + std::abs(row_.log_sum_exp)) * root(splits) * output_;
  }

  /// Outputs underflow, and in fp16 so do weights, which are stored relative to the largest.
  double floor() const {
    if (problem_.dtype != Format::fp16) return root_d_ * 0x1p-64;
    return root_d_ * kFp16Underflow + underflow(kFp16Underflow * largest_share_);
  }

  /// An accumulator that truncates loses about half an ulp at each of its n/16 matrix steps.
  double drift() const { return n_ * 0x1p-27 * output_; }

  double declared(const Method& method) const {
    using enum Declaration;
    const auto if_declared = [&](Declaration declaration, auto term) {
      return method.rounding.has(declaration) ? term() : 0.0;
    };
    return if_declared(output_truncated, [&] { return u_ * output_; }) +
           if_declared(split_partials_16bit,
                       [&] { return telescope_ ? u_ * root(method.splits) * output_ / 2 : 0; }) +
           if_declared(normalised_weights_fp16, [&] { return underflow(kFp16Underflow); }) +
           if_declared(scores_16bit, [&] { return u_ * row_.mean_abs_score * sensitivity(); }) +
           if_declared(scaled_q_rounded, [&] { return rounded_query(u_ / 2, u_); }) +
           if_declared(q_int8, [&] { return rounded_query(0.75 * 0x1p-8, 0x1p-8); }) +
           if_declared(subnormal_weights_flushed,
                       [&] { return counted_underflow(kFp16LeastNormal, kFp16LeastNormal); }) +
           if_declared(weights_fp8,
                       [&] {
                         return 0x1p-5 * (spread_ + output_ / 2) +
                                counted_underflow(0x1p-10, 0x1p-6);
                       }) +
           if_declared(fp16_accumulator, [&] {
             return 0x1p-12 * std::sqrt(std::min(n_, kFp16AccumulatorKeys)) * (output_ + spread_);
           });
  }

 private:
  static double root(int64_t count) { return std::sqrt(static_cast<double>(count)); }

  /// G: how far the row moves when each score errs by 1. Telescope scores all err alike, which
  /// matters only against the sink.
  double sensitivity() const {
    const double against_sink = row_.sink_share * output_;
    return telescope_ ? against_sink : spread_ + output_ * row_.weight_norm + against_sink;
  }

  /// U: each weight errs by up to `tau`, at random or all the same way.
  double underflow(double tau) const {
    if (!telescope_) return tau * (row_.value_norm + 2 * row_.value_sum_norm);
    return tau >= row_.max_weight ? output_ : output_ * tau / row_.max_weight;
  }

  /// U for a coarse format, where most weights are too large to underflow or too small to lose a
  /// whole step. `step` and `least_normal` are relative to the largest share.
  double counted_underflow(double step, double least_normal) const {
    const double tau = step * largest_share_;
    if (telescope_ || row_.visible_keys == 0) return underflow(tau);
    double losses = 0;
    double squared_losses = 0;
    for (int i = 0; i < kWeightOctaves; ++i) {
      const double upper = std::ldexp(row_.top_weight, -i);
      if (upper / 2 >= least_normal * largest_share_) continue;
      losses += row_.octaves[i] * std::min(upper, tau);
      squared_losses += row_.octaves[i] * std::pow(std::min(upper, tau), 2);
    }
    return std::sqrt(squared_losses / n_) * row_.value_norm + 2 * losses / n_ * row_.value_sum_norm;
  }

  /// Each channel of q errs by `of_largest` times the largest. A telescope query's channels all
  /// err alike, by `relative`.
  double rounded_query(double of_largest, double relative) const {
    const double score_error =
        telescope_ ? relative * row_.mean_abs_score
                   : of_largest * problem_.scale * row_.query_max * row_.mean_key_norm;
    return score_error * sensitivity();
  }

  const Problem& problem_;
  const RowStats& row_;
  bool telescope_;
  double u_;
  double n_;
  double root_d_;
  double output_;
  double spread_;
  double largest_share_;
};

}  // namespace

RowBudget row_budget(const Problem& problem, const RowStats& row, const Method& method) {
  const Terms terms(problem, row);
  const double floor = terms.floor();
  return {.rounding = 2 * (terms.storage() + terms.scores() + terms.sums() +
                           terms.merge(method.splits) + floor + terms.declared(method)),
          .drift = 2 * terms.drift(),
          .floor = 2 * floor};
}

}  // namespace attndiff
