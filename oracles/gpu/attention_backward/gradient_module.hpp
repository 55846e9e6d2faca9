#pragma once

#include "attndiff/plugin.h"
#include "oracles/attention_backward/gradient_rule.hpp"
#include "oracles/error_tally.hpp"

namespace attndiff {

/// The GPU oracle of gradients: a library beside OracleModule's, under the same conventions. It
/// holds every row of one problem's dq, dk, dv and d_sinks, numbered as by GradientRows.
class GradientModule {
 public:
  using Error = const char*;

  virtual ~GradientModule() = default;

  virtual Error open(int host_wave_size) = 0;
  virtual bool ran_out_of_memory() const = 0;
  virtual int64_t peak_bytes() const = 0;
  virtual void forget_truth() = 0;
  /// The problem may have neither dropout nor d_mask.
  virtual Error solve(const ProblemView& problem, Rounding rounding) = 0;
  virtual Error read_truth(Output output, int64_t row, double* values, GradientStats* stats) = 0;
  /// Those of dq's rows from `first` on.
  virtual Error read_terms(int64_t first, std::span<QueryTerms> terms) = 0;
  /// `actual` is the device's, and holds every row of the gradient in that format.
  virtual Error judge(Output output, Format format, const void* actual, ErrorTally* tally) = 0;
};

}  // namespace attndiff

/// What libgradient_oracle.so exports.
extern "C" ATTNDIFF_EXPORT attndiff::GradientModule* attndiff_gradient_module();
