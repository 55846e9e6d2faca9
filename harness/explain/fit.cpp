#include "harness/explain/fit.hpp"

#include <algorithm>

#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {
namespace {

/// Of the wrong rows and of the right ones, this many each are predicted.
constexpr size_t kRowsOnTrial = 96;
constexpr size_t kRowsFittedAlone = 16;

std::vector<size_t> evenly_spaced_rows(const Sample& sample, bool wrong, size_t most) {
  std::vector<size_t> all;
  for (size_t i = 0; i < sample.rows.size(); ++i) {
    if (sample.is_wrong(i) == wrong) all.push_back(i);
  }
  if (all.size() <= most) return all;
  std::vector<size_t> some(most);
  for (size_t i = 0; i < most; ++i) some[i] = all[i * (all.size() - 1) / (most - 1)];
  return some;
}

bool agrees(const Prediction& predicted, const Sample& sample, RowIndices rows) {
  for (size_t at = 0; at < rows.size(); ++at) {
    const size_t i = rows[at];
    if (output_ratio(sample.output(i), predicted.truth.output(at), predicted.budgets[at]) > 1)
      return false;
    // Where the output is wrong too, that alone is the evidence.
    const RowStats& stats = predicted.truth.stats[at];
    if (sample.is_wrong(i) && sample.output_ratios[i] <= 1 &&
        lse_ratio(sample.lse(i), stats.log_sum_exp,
                  row_budget(sample.problem, stats, sample.method).lse) > 1)
      return false;
  }
  return true;
}

bool reproduces(const Guess& guess, const Sample& sample, RowIndices rows) {
  return rows.empty() || agrees(guess.predict(sample, rows), sample, rows);
}

}  // namespace

Match match_of(const Guess& guess, const Specimen& specimen) {
  const size_t worst = specimen.worst().worst_row();
  if (!reproduces(guess, specimen.worst(), {&worst, 1})) return {};
  bool is_evidence = false;
  for (const Sample& sample : specimen.samples) {
    const std::vector<size_t> wrong = evenly_spaced_rows(sample, true, kRowsOnTrial);
    if (wrong.empty()) continue;
    const Prediction predicted = guess.predict(sample, wrong);
    if (!agrees(predicted, sample, wrong)) return {};
    is_evidence = is_evidence || predicted.is_marked || std::ranges::any_of(wrong, [&](size_t row) {
                    return is_finite_row(sample, row);
                  });
  }
  bool has_right_rows = false;
  for (const Sample& sample : specimen.samples) {
    const std::vector<size_t> right = evenly_spaced_rows(sample, false, kRowsOnTrial);
    if (!reproduces(guess, sample, right)) return is_evidence ? Match{Fit::partial, true} : Match{};
    has_right_rows = has_right_rows || !right.empty();
  }
  // To say which rows are NaN and which are not is evidence, unless it was read off the output.
  return {Fit::full, is_evidence || (has_right_rows && !guess.needs_mark)};
}

bool fits_row_by_row(const Hypothesis& hypothesis, const Specimen& specimen, Guesses known) {
  for (const Sample& sample : specimen.samples) {
    for (const size_t row : evenly_spaced_rows(sample, true, kRowsFittedAlone)) {
      const auto fits = [&](const Guess& guess) { return reproduces(guess, sample, {&row, 1}); };
      if (!is_finite_row(sample, row)) return false;
      if (std::any_of(known.rbegin(), known.rend(), fits)) continue;
      const Guesses own = hypothesis.propose(sample, row);
      const auto found = std::ranges::find_if(own, fits);
      if (found == own.end()) return false;
      known.push_back(*found);
    }
  }
  return true;
}

}  // namespace attndiff::explain
