#pragma once

#include <cmath>

#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

struct Narrowing {
  Format format;
  bool values;
  bool scores;
};

inline double narrowed(double value, Format format) {
  return with_element_type(
      format, [&]<typename T>(T) { return to_float(from_float<T>(static_cast<float>(value))); });
}

/// `nudge` is added to each score before it is rounded.
inline Prediction narrowed_rows(const Sample& s, RowIndices rows, Narrowing how, double nudge) {
  Model m = model_of(s, rows);
  m.source.read = [&, read = m.source.read](Role role, int64_t sequence, int64_t head,
                                            int64_t position, double* out) {
    read(role, sequence, head, position, out);
    if (role == Role::v && !how.values) return;
    for (double& value :
         std::span(out, role == Role::v ? s.problem.v_head_dim : s.problem.head_dim))
      value = narrowed(value, how.format);
  };
  if (how.scores) {
    m.rescore([&](const RowId&, int64_t, double score) {
      return score == kHiddenScore ? score
                                   : narrowed(score + nudge * (1 + std::abs(score)), how.format);
    });
  }
  return m.predict();
}

/// A score within fp32's error of a tie may be rounded either way. What that moves is allowed for.
inline Prediction narrowed_prediction(const Sample& s, RowIndices rows, Narrowing how) {
  constexpr double kScoreError = 0x1p-21;
  if (!how.scores) return narrowed_rows(s, rows, how, 0);
  Prediction low = narrowed_rows(s, rows, how, -kScoreError);
  const Prediction high = narrowed_rows(s, rows, how, kScoreError);
  for (size_t i = 0; i < rows.size(); ++i) {
    double squares = 0;
    for (int64_t c = 0; c < low.truth.channels; ++c)
      squares += std::pow(low.truth.output(i)[c] - high.truth.output(i)[c], 2);
    low.budgets[i] += 2 * std::sqrt(squares);
  }
  return low;
}

inline Guesses precision_dropped(const Sample& s, size_t /*row*/) {
  Guesses guesses;
  for (const Format format : {Format::fp16, Format::bf16}) {
    if (unit_roundoff(format) <= unit_roundoff(s.problem.dtype)) continue;
    for (const auto& [what, how] : {std::pair{"Q and K", Narrowing{format, false, false}},
                                    {"Q, K and V", {format, true, false}},
                                    {"Q, K and the scores", {format, false, true}},
                                    {"Q, K, V and the scores", {format, true, true}}}) {
      guesses.push_back(
          {std::string(what) + " are rounded to " + (format == Format::fp16 ? "fp16" : "bf16"),
           [narrowing = how](const Sample& sample, RowIndices rows) {
             return narrowed_prediction(sample, rows, narrowing);
           }});
    }
  }
  return guesses;
}

inline constexpr Hypothesis kPrecisionDropped{"precision-dropped", precision_dropped};

}  // namespace attndiff::explain
