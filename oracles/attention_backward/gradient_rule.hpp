// The pass rule of gradients, for the host and a device. A flash kernel recomputes each weight p in
// fp32 from the stored log-sum-exp, takes D from the rounded output, rounds p and dS to the dtype
// for its products, sums in fp32 and rounds the gradient. Independent errors add in squares. The
// constant factor is fitted, not proved.
#pragma once

#include "oracles/budget_terms.hpp"

namespace attndiff {

/// What is known of a query once its true output o is.
struct QueryTerms {
  double log_sum_exp = 0;   // L
  double delta = 0;         // D = dO . o
  double weight_error = 0;  // eta: the relative error of a weight before it is rounded
  double delta_error = 0;
  double query_norm = 0;
  double d_out_norm = 0;
  double sink_share = 0;
};

/// Sums over the channels of a query.
struct QueryProducts {
  double delta = 0;             // of dO * o
  double squared_products = 0;  // of (dO * o)^2
  double squared_d_out = 0;
};

/// One query and one key that it sees.
template <typename Real>
struct PairOf {
  Real weight;         // p, before dropout
  Real d_out_value;    // dO . v
  Real value_norm;     // |v|
  Real cap_slope = 1;  // 1 - tanh(s / c)^2
  Real kept = 1;       // under dropout, 0 or 1 / (1 - dropout)
};

using Pair = PairOf<double>;

/// What a pair adds to each gradient, and how far each of those may err.
template <typename Real>
struct PairTermsOf {
  Real used_weight;  // dv sums this times dO
  Real d_logit;      // d_mask sums this
  Real d_score;      // dq sums scale times this times k, and dk times q
  /// How far d_score moves with D. D's error is the same for all of a query's keys.
  Real by_delta;
  Real weight_error;  // of used_weight
  Real score_error;   // of d_score, with an exact D
  Real key_error;     // of d_score, with D's error
  Real logit_error;
};

using PairTerms = PairTermsOf<double>;

/// What a row's budget needs besides the row's norm.
struct GradientStats {
  /// The L2 norm of the error that its terms' errors give:
  ///   dq       scale (sqrt(sum score_error^2 |k|^2) + delta_error |sum by_delta k|)
  ///   dk       scale sqrt(sum key_error^2 |q|^2)
  ///   dv       sqrt(sum weight_error^2 |dO|^2)
  ///   d_sinks  sqrt(sum sink_error()^2)
  ///   d_mask   sqrt(sum logit_error^2), over all of the row's channels
  double noise = 0;
  /// How many one channel sums, going by position alone. dq: the query's keys. dk and dv: the
  /// group times the queries that see the key. d_sinks and d_mask: the rows of dq that it sums
  /// over.
  int64_t terms = 0;
};

class GradientRule {
 public:
  ATTNDIFF_HOST_DEVICE GradientRule(const ProblemScalars& problem, Rounding rounding)
      : rounding_(rounding),
        u_(unit_roundoff(problem.dtype)),
        tau_(underflow_of(problem.dtype)),
        weight_tau_(weight_underflow(problem.dtype, rounding)),
        // A kernel may scale dS before it rounds it, or after. Under a cap c it may scale by
        // scale / c, the slope inside the tanh, and leave c for the end, as flash-attention does.
        score_tau_(static_cast<float>(weight_tau_ /
                                      std::fmin(problem.scale / std::fmax(problem.softcap, 1), 1))),
        // 1 - tanh^2 cancels, so it errs by a few e however small it is.
        cap_error_(static_cast<float>(problem.softcap > 0 ? 4 * kFp32Roundoff : 0)),
        // An unfused kernel stores dP as it does the scores.
        stored_error_(static_cast<float>(rounding.has(Declaration::scores_16bit) ? u_ : 0)),
        mask_format_(problem.d_mask ? problem.inputs.tensor_mask.format : problem.dtype),
        mask_u_(std::fmax(u_, unit_roundoff(mask_format_))),
        mask_tau_(std::fmax(weight_tau_, underflow_of(mask_format_))) {}

  /// `stats` are the forward oracle's, with or without octaves.
  ATTNDIFF_HOST_DEVICE QueryTerms query_terms(const ProblemView& problem, const RowId& row,
                                              const RowStats& stats,
                                              const QueryProducts& products) const {
    if (stats.visible_keys == 0) return {.log_sum_exp = stats.log_sum_exp};
    const auto n = static_cast<double>(stats.visible_keys);
    const BudgetTerms forward(problem, stats);
    // Kernels add slope * j and not the distance, so scores are rounded at that size.
    const double alibi = stats.alibi_slope * static_cast<double>(problem.keys_of(row).end);
    const double eta = forward.score_error() + forward.declared_score_error({rounding_}) +
                       kFp32Roundoff * (2 + std::abs(stats.log_sum_exp) + std::sqrt(n) + alibi);
    // The output errs in each channel, and by each rounded weight: sum (p dP)^2. dO has no
    // direction of its own, so that is |dO|^2 X^2 / d, or D^2 where one key has the weight.
    const double by_weights = products.squared_d_out * stats.spread * stats.spread /
                                  static_cast<double>(problem.v_head_dim) +
                              square(stats.max_weight * products.delta);
    const double d_out_norm = std::sqrt(products.squared_d_out);
    return {
        .log_sum_exp = stats.log_sum_exp,
        .delta = products.delta,
        .weight_error = eta,
        .delta_error = (u_ + eta) * std::sqrt(products.squared_products + by_weights) +
                       (eta + n * kTruncation + shared_delta_error()) * std::abs(products.delta) +
                       tau_ * d_out_norm,
        .query_norm = stats.query_norm,
        .d_out_norm = d_out_norm,
        .sink_share = stats.sink_share};
  }

  /// The GPU oracle calls it in fp32, with those fields of QueryTerms that it reads.
  template <typename Real = double, typename Query>
  ATTNDIFF_HOST_DEVICE PairTermsOf<Real> pair_terms(const Query& query,
                                                    const PairOf<Real>& pair) const {
    const auto real = [](double value) { return static_cast<Real>(value); };
    const Real weight_tau = real(weight_tau_);
    const Real score_tau = score_tau_;
    const Real mask_tau = real(mask_tau_);
    const Real p = pair.weight;
    const Real used = p * pair.kept;
    const Real d_weight = pair.d_out_value * pair.kept;
    const Real gap = std::abs(d_weight - query.delta);
    const Real size = p * gap;
    // What underflow takes of p, and the error of the dot product dP.
    const Real inherited = lesser(p, weight_tau) * gap +
                           used * (real(kFp32Roundoff) * query.d_out_norm * pair.value_norm +
                                   stored_error_ * std::abs(pair.d_out_value));
    const Real score_size = size * pair.cap_slope;
    const Real score_error = (real(u_) + query.weight_error) * score_size +
                             lesser(score_size, score_tau) + inherited * pair.cap_slope +
                             cap_error_ * size;
    const Real d_logit = p * (d_weight - query.delta);
    return {
        .used_weight = used,
        .d_logit = d_logit,
        .d_score = d_logit * pair.cap_slope,
        .by_delta = p * pair.cap_slope,
        .weight_error = (real(u_) + query.weight_error) * used + lesser(p, weight_tau) * pair.kept,
        .score_error = score_error,
        .key_error = score_error + p * pair.cap_slope * query.delta_error,
        .logit_error = (real(mask_u_) + query.weight_error) * size + lesser(size, mask_tau) +
                       inherited + p * query.delta_error};
  }

  /// A sink is a key whose value is zero, so d_sinks sums -z D.
  ATTNDIFF_HOST_DEVICE static double d_sink(const QueryTerms& query) {
    return -query.sink_share * query.delta;
  }
  ATTNDIFF_HOST_DEVICE double sink_error(const QueryTerms& query) const {
    const double z = query.sink_share;
    return ((u_ + query.weight_error) * z + std::fmin(z, weight_tau_)) * std::abs(query.delta) +
           z * query.delta_error;
  }

  /// Of a row with that L2 norm and that many channels.
  ATTNDIFF_HOST_DEVICE RowBudget budget(const ProblemView& problem, Output output, int64_t channels,
                                        double norm, const GradientStats& stats) const {
    const bool is_mask = output == Output::d_mask;
    const auto terms = static_cast<double>(stats.terms);
    // A kernel may round each head's part of dk and dv before it sums a group. The parts are
    // independent, so together they err as the noise does, but each underflows by itself.
    const auto parts =
        static_cast<double>(output == Output::dk || output == Output::dv ? problem.group() : 1);
    const double stores = declared_stores(terms, parts);
    const double floor =
        std::sqrt(static_cast<double>(channels) * (parts + stores)) * (is_mask ? mask_tau_ : tau_);
    const double stored =
        (is_mask ? mask_u_ : u_) * (rounding_.has(Declaration::output_truncated) ? 2 : 1);
    const double relative = stored + u_ * std::sqrt(stores) / 4 + kFp32Roundoff * std::sqrt(terms);
    const double rounding = kFactor * (relative * norm + stats.noise + floor);
    // A key that no query favours has a gradient too small for the dtype. A lone key's dS is zero,
    // but for fp64's own rounding.
    return {.rounding = rounding,
            .drift = 2 * kTruncation * terms / parts * norm,
            .floor = kFactor * floor,
            .negligible = std::fmax(2 * kFactor * floor, 0x1p-16 * rounding)};
  }

 private:
  static constexpr double kFactor = 3;
  static constexpr double kFp32Roundoff = 0x1p-24;
  /// What an accumulator that truncates loses for each term.
  static constexpr double kTruncation = 0x1p-27;

  /// Each is one instruction where it is used.
  ATTNDIFF_HOST_DEVICE static double lesser(double a, double b) { return a < b ? a : b; }
  ATTNDIFF_HOST_DEVICE static float lesser(float a, float b) { return std::fmin(a, b); }
  ATTNDIFF_HOST_DEVICE static double square(double x) { return x * x; }

  /// Half of fp16's smallest subnormal. No input brings the other formats near theirs.
  ATTNDIFF_HOST_DEVICE static double underflow_of(Format format) {
    return format == Format::fp16 ? 0x1p-25 : 0x1p-64;
  }
  ATTNDIFF_HOST_DEVICE static double weight_underflow(Format dtype, Rounding rounding) {
    if (rounding.has(Declaration::subnormal_weights_flushed)) return 0x1p-14;
    return underflow_of(rounding.has(Declaration::normalised_weights_fp16) ? Format::fp16 : dtype);
  }

  /// Relative to D: an output that was truncated is too small in every channel.
  ATTNDIFF_HOST_DEVICE double shared_delta_error() const {
    return rounding_.has(Declaration::output_truncated) ? u_ : 0;
  }

  /// How often a running sum is rounded to the dtype: after each block of 32 terms or more.
  ATTNDIFF_HOST_DEVICE double declared_stores(double terms, double parts) const {
    return rounding_.has(Declaration::gradient_sums_16bit) ? terms / 32 + parts : 0;
  }

  Rounding rounding_;
  double u_;
  double tau_;
  double weight_tau_;
  /// Only pairs read these, and a GPU has no registers to spare for their conversions.
  float score_tau_;
  float cap_error_;
  float stored_error_;
  Format mask_format_;
  double mask_u_;
  double mask_tau_;
};

}  // namespace attndiff
