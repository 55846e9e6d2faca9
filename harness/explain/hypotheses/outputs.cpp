// What is stored is not what was computed, or was computed from memory that holds nothing.
#include <algorithm>
#include <cmath>

#include "harness/explain/hypotheses/model.hpp"
#include "harness/worker/arena.hpp"
#include "oracles/nan_rule.hpp"

namespace attndiff::explain {
namespace {

constexpr uint32_t kFp32Poison = kPoison * 0x10001U;

/// The true rows, with `edit` applied to each. It returns whether the row bears the fault's mark.
Guess edited(std::string text,
             std::function<bool(const Sample&, size_t row, std::span<double>, RowStats&)> edit) {
  return {std::move(text),
          [edit = std::move(edit)](const Sample& s, RowIndices rows) {
            Prediction prediction = true_rows(s, rows);
            for (size_t at = 0; at < rows.size(); ++at) {
              if (edit(s, rows[at], predicted_row(prediction, at), prediction.truth.stats[at]))
                prediction.is_marked = true;
            }
            return prediction;
          },
          true};
}

/// The bits of an element that holds the poison, once it is a float.
uint32_t widened_poison(Format dtype, uint16_t poison) {
  if (dtype == Format::fp32) return poison * 0x10001U;
  return bits_of(dtype == Format::fp16 ? to_float(Fp16{poison}) : to_float(Bf16{poison}));
}

bool holds_poison(const Sample& s, size_t row) {
  const uint32_t poison = widened_poison(s.problem.dtype, kPoison);
  return std::ranges::any_of(s.output(row), [&](float value) { return bits_of(value) == poison; });
}

Guesses output_unwritten(const Sample& s, size_t /*row*/) {
  if (!s.has_unwritten_rows) return {};
  return {
      edited("rows of the output are never stored: they still hold the poison that it starts with",
             [](const Sample& sample, size_t row, std::span<double> output, RowStats&) {
               if (holds_poison(sample, row)) std::ranges::fill(output, kNotANumber);
               return holds_poison(sample, row);
             }),
      edited("the log-sum-exp is never stored: it still holds the poison that it starts with",
             [](const Sample& sample, size_t row, std::span<double>, RowStats& stats) {
               const bool is_unwritten = sample.axes.lse && bits_of(sample.lse(row)) == kFp32Poison;
               if (is_unwritten) stats.log_sum_exp = kNotANumber;
               return is_unwritten;
             })};
}

/// Whether a row holds a NaN that was made of this poison. A copy keeps its payload, and so does
/// arithmetic on a CPU or an AMD GPU, but for the quiet bit.
bool bears_payload(const Sample& s, size_t row, uint16_t poison) {
  constexpr uint32_t kPayload = 0x3FFFFF;
  return std::ranges::any_of(s.output(row), [&](float value) {
    const uint32_t payload = bits_of(value) & kPayload;
    return std::isnan(value) && (payload == (poison * 0x10001U & kPayload) ||
                                 payload == (widened_poison(s.problem.dtype, poison) & kPayload));
  });
}

/// Rounding to 16 bits may lose the payload, so there any NaN may have come from the poison.
Guesses poison_read(const Sample& s, size_t row, uint16_t poison, std::string text) {
  if (is_finite_row(s, row) || s.has_unwritten_rows) return {};
  return {edited(std::move(text), [poison](const Sample& sample, size_t at,
                                           std::span<double> output, RowStats&) {
    const bool is_marked = bears_payload(sample, at, poison);
    const bool may_be = sample.problem.dtype != Format::fp32 && !is_finite_row(sample, at);
    if (is_marked || may_be) std::ranges::fill(output, kNotANumber);
    return is_marked;
  })};
}

Guesses workspace_read_unwritten(const Sample& s, size_t row) {
  return poison_read(
      s, row, kWorkspacePoison,
      "it reads its workspace before writing it: the NaN has the bits of the poison there");
}

Guesses unused_memory_read(const Sample& s, size_t row) {
  return poison_read(s, row, kUnusedPoison,
                     "it reads an unused page, a gap between rows, or past either end of an input: "
                     "the NaN has the bits of the poison there");
}

Guesses rows_zero(const Sample& s, size_t row) {
  if (!is_zero_row(s, row)) return {};
  return {edited("whole rows of the output are zero",
                 [](const Sample&, size_t, std::span<double> output, RowStats&) {
                   std::ranges::fill(output, 0);
                   return false;
                 })};
}

Guesses nan_swallowed(const Sample& s, size_t /*row*/) {
  if (!s.problem.nan) return {};
  return {edited("a row that reads a NaN is written as zeros",
                 [](const Sample& sample, size_t row, std::span<double> output, RowStats&) {
                   const NanRule rule = nan_rule(sample.problem, sample.rows[row]);
                   if (rule == NanRule::required ||
                       (rule == NanRule::allowed && is_zero_row(sample, row)))
                     std::ranges::fill(output, 0);
                   return false;
                 })};
}

Guesses channels_zero(const Sample& s, size_t row) {
  const std::span<const float> output = s.output(row);
  const auto is_kept = [](float value) { return value != 0; };
  const int64_t kept =
      std::find_if(output.rbegin(), output.rend(), is_kept).base() - output.begin();
  Guesses guesses;
  // A true value may be zero too.
  for (int64_t first = kept; kept > 0 && first < std::min(kept + 4, std::ssize(output)); ++first) {
    guesses.push_back(edited("the output's channels from " + std::to_string(first) + " on are zero",
                             [first](const Sample&, size_t, std::span<double> values, RowStats&) {
                               std::fill(values.begin() + std::min(first, std::ssize(values)),
                                         values.end(), 0);
                               return false;
                             }));
  }
  return guesses;
}

}  // namespace

Hypotheses output_hypotheses() {
  return {{"output-unwritten", output_unwritten},
          {"workspace-read-unwritten", workspace_read_unwritten},
          {.name = "unused-memory-read", .propose = unused_memory_read, .is_last_resort = true},
          {"rows-zero", rows_zero, "keys-lost pool-size-wrapped"},
          {"nan-swallowed", nan_swallowed, "rows-zero keys-lost"},
          {"channels-zero", channels_zero}};
}

}  // namespace attndiff::explain
