#pragma once

#include <limits>

#include "harness/explain/hypotheses/hypothesis.hpp"

namespace attndiff::explain {

inline constexpr double kHiddenScore = -std::numeric_limits<double>::infinity();
inline constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

using ReadRow =
    std::function<void(Role role, int64_t sequence, int64_t head, int64_t position, double* out)>;

/// The oracle's view of one sample, for a hypothesis to alter. The inputs stay the sample's own,
/// whatever is done to `problem`.
struct Model {
  Model(const Sample& of, std::vector<RowId> wanted)
      : sample(of), rows(std::move(wanted)), problem(of.problem), source(of.inputs()) {}

  const Sample& sample;
  std::vector<RowId> rows;
  Problem problem;
  InputSource source;
  /// Has the last word on each row.
  std::function<void(const RowId& row, std::span<double> output, RowStats& stats)> finish;

  /// Changes each finished logit.
  void rescore(std::function<double(const RowId& row, int64_t key, double score)> change);
  /// Hides no key by its position.
  void open_mask() { problem.mask = {.top_left = problem.mask.top_left}; }
  /// Adds a key with this logit and no value to each row.
  void add_empty_key(std::function<double(const RowId&)> logit);
  /// Makes these rows NaN.
  void spoil(std::function<bool(const RowId&)> is_spoiled);
  /// For a fault that weighs a telescope's keys unevenly, so that its sums no longer cancel.
  void drop_telescope_budget() { problem.inputs.generator = Generator::normal; }

  /// A row that reads a value that is not finite is NaN.
  Prediction predict() const;
};

Model model_of(const Sample& sample, RowIndices rows);

Guess altered(std::string text, std::function<void(Model&)> alter);

/// One guess, if the hypothesis applies.
Guesses guess_if(bool applies, std::string text, std::function<void(Model&)> alter);

/// The true rows, for a guess that edits them.
Prediction true_rows(const Sample& sample, RowIndices rows);

std::span<double> predicted_row(Prediction& prediction, size_t row);

bool is_finite_row(const Sample& sample, size_t row);
bool is_zero_row(const Sample& sample, size_t row);

}  // namespace attndiff::explain
