// A row's logits are made wrongly.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "harness/explain/rules/formulas.hpp"
#include "harness/explain/rules/rule.hpp"
#include "harness/explain/weights/scoring_words.hpp"

namespace attndiff::explain {
namespace {

using Rescore = std::function<void(const RowReading&, Scoring&)>;

void add_rescoring(Rules& rules, const char* name, std::string text, const Rescore& change) {
  add_rule(rules, Facet::scores, name, std::move(text),
           [change](const RowReading& r, RowModel& model) {
             const Scoring before = model.scoring;
             change(r, model.scoring);
             if (before.mask_row != model.scoring.mask_row || model.scoring.caps_bias ||
                 before.mask_shift != model.scoring.mask_shift)
               r.show(r.problem().keys_of(r.row()), model);
           });
}

/// `format` takes the subject and the object.
void add_borrowing(Rules& rules, const RowReading& reading, const RowId& used, const char* name,
                   const char* format, void (*take)(const Problem&, const RowId&, Scoring&)) {
  for (const RowFormula& formula : row_formulas(reading.problem(), reading.row(), used)) {
    add_rescoring(rules, name, fmt::format(fmt::runtime(format), formula.subject, formula.object),
                  [=](const RowReading& r, Scoring& scoring) {
                    const RowId other = formula.other(r.problem(), r.row());
                    if (has_row(r.problem(), other)) take(r.problem(), other, scoring);
                  });
  }
}

/// `format` takes the number, which is a factor on the true one or else stands in its place.
void add_numbers(Rules& rules, double measured, double Scoring::*field, bool is_factor,
                 const char* name, const char* format) {
  for (const RoundNumber& number : numbers_near(measured)) {
    add_rescoring(rules, name, fmt::format(fmt::runtime(format), number.text),
                  [=](const RowReading& r, Scoring& scoring) {
                    scoring.*field = number.value * (is_factor ? r.truth().scoring.*field : 1);
                  });
  }
}

void propose_scales(const Scoring& used, Rules& rules) {
  const auto add = [&](const char* text, double (*scale)(const Problem&)) {
    add_rescoring(rules, "wrong-scale", text, [=](const RowReading& r, Scoring& scoring) {
      scoring.scale = scale(r.problem()) / r.problem().scale;
    });
  };
  using P = const Problem&;
  add("every key has the same score, as if Q, K or the scale were 0", [](P) { return 0.0; });
  add_numbers(rules, used.scale, &Scoring::scale, true, "wrong-scale",
              "the softmax scale is {} times what it should be");
  add("the softmax scale is left out", [](P) { return 1.0; });
  add("the softmax scale is applied twice", [](P p) { return p.scale * p.scale; });
  add("the softmax scale is 1/sqrt(head_dim), whatever is asked for",
      [](P p) { return 1 / std::sqrt(p.head_dim); });
  add("the softmax scale is 1/sqrt(v_head_dim)", [](P p) { return 1 / std::sqrt(p.v_head_dim); });
  add("the softmax scale is that of head_dim rounded up to a power of two",
      [](P p) { return 1 / std::sqrt(std::bit_ceil(static_cast<uint64_t>(p.head_dim))); });
}

void propose_biases(const RowReading& reading, const Scoring& used, Rules& rules) {
  const Scoring& truth = reading.truth().scoring;
  if (used.is_signed) {
    add_rescoring(rules, "wrong-bias", "ALiBi's distance keeps its sign, so later keys gain by it",
                  [](const RowReading&, Scoring& s) { s.is_signed = true; });
  }
  if (used.anchor != truth.anchor) {
    add_rescoring(rules, "wrong-bias",
                  "ALiBi's distances are measured with the other alignment of queries and keys, of "
                  "top-left and bottom-right",
                  [](const RowReading& r, Scoring& s) {
                    s.anchor = own_key({.top_left = !r.problem().mask.top_left}, r.lengths(),
                                       r.row().query);
                  });
    add_rescoring(rules, "wrong-bias",
                  fmt::format("ALiBi's distances are measured from {:+} keys off the query's own",
                              used.anchor - truth.anchor),
                  [shift = used.anchor - truth.anchor](const RowReading& r, Scoring& s) {
                    s.anchor = r.truth().scoring.anchor + shift;
                  });
  }
  if (used.slope == truth.slope) return;
  add_rescoring(rules, "alibi-ignored", "ALiBi is ignored",
                [](const RowReading&, Scoring& s) { s.slope = 0; });
  const std::vector<float>& slopes = reading.problem().alibi_slopes;
  for (int64_t head = 0; head < std::ssize(slopes); ++head) {
    if (std::abs(used.slope / slopes[head] - 1) > 0.02) continue;
    add_borrowing(
        rules, reading, {reading.row().sequence, head, reading.row().query}, "wrong-bias",
        "{} takes the ALiBi slope of {}",
        [](const Problem& p, const RowId& row, Scoring& s) { s.slope = p.slope_of(row.head); });
  }
  if (truth.slope != 0) {
    add_numbers(rules, used.slope / truth.slope, &Scoring::slope, true, "wrong-bias",
                "ALiBi's bias, which is linear in distance, is {} times what it should be");
    add_rescoring(rules, "wrong-bias", "ALiBi's bias is multiplied by the softmax scale",
                  [](const RowReading& r, Scoring& s) {
                    s.slope = r.truth().scoring.slope * r.problem().scale;
                  });
  }
  add_numbers(rules, used.slope, &Scoring::slope, false, "wrong-bias",
              "the scores have a bias that is linear in distance, and falls by {} for each key");
}

void propose_masks(const RowReading& reading, const Scoring& used, Rules& rules) {
  if (!reading.truth().scoring.mask_row) return;
  add_rescoring(rules, "mask-ignored", "the mask tensor is ignored",
                [](const RowReading&, Scoring& s) { s.mask_row.reset(); });
  if (!used.mask_row) return;
  add_borrowing(rules, reading, *used.mask_row, "wrong-mask-row",
                "{} takes the mask tensor's row of {}",
                [](const Problem& p, const RowId& row, Scoring& s) {
                  if (p.has_tensor_mask()) s.mask_row = row;
                });
  if (used.mask_shift != 0) {
    add_rescoring(
        rules, "wrong-mask-row", mask_shift_text(used.mask_shift),
        [shift = used.mask_shift](const RowReading&, Scoring& s) { s.mask_shift = shift; });
  }
  if (used.mask_gain == 1) return;
  add_numbers(rules, used.mask_gain, &Scoring::mask_gain, true, "wrong-bias",
              "the additive mask's values are multiplied by {}");
  add_rescoring(rules, "wrong-bias", "the additive mask is multiplied by the softmax scale",
                [](const RowReading& r, Scoring& s) { s.mask_gain = r.problem().scale; });
  add_rescoring(rules, "wrong-bias", "the additive mask hides keys, but adds nothing to the others",
                [](const RowReading&, Scoring& s) { s.mask_gain = 0; });
}

}  // namespace

void propose_score_rules(const RowReading& reading, const RowModel& fit, Rules& rules) {
  const Scoring& used = fit.scoring;
  const Scoring& truth = reading.truth().scoring;
  add_borrowing(rules, reading, used.query, "wrong-query", "{} is computed with the Q of {}",
                [](const Problem&, const RowId& row, Scoring& s) { s.query = row; });
  if (used.turn != 0) {
    add_rescoring(
        rules, "rope-misapplied",
        fmt::format("RoPE's position for the query is off by {:+} against the keys'", used.turn),
        [turn = used.turn](const RowReading&, Scoring& s) { s.turn = turn; });
  }
  if (used.lost_channels.count() > 0) {
    add_rescoring(
        rules, "score-channels-lost", lost_channels_text(reading.problem(), used.lost_channels),
        [lost = used.lost_channels](const RowReading&, Scoring& s) { s.lost_channels = lost; });
  }
  if (used.scale != 1) propose_scales(used, rules);
  if (used.gain != 1) {
    add_numbers(rules, used.gain, &Scoring::gain, true, "wrong-scale",
                "the scores, with their cap and bias, are scaled by {}");
  }
  if (used.caps_bias) {
    add_rescoring(rules, "wrong-softcap",
                  "the softcap comes after ALiBi or the mask's bias, not before",
                  [](const RowReading&, Scoring& s) { s.caps_bias = true; });
  }
  if (used.cap != truth.cap) {
    add_rescoring(rules, "softcap-ignored", "the softcap is ignored",
                  [](const RowReading&, Scoring& s) { s.cap = 0; });
    add_rescoring(
        rules, "wrong-softcap", "the softcap comes before the softmax scale, not after",
        [](const RowReading& r, Scoring& s) { s.cap = r.problem().softcap * r.problem().scale; });
    add_numbers(rules, truth.cap > 0 ? used.cap / truth.cap : used.cap, &Scoring::cap,
                truth.cap > 0, "wrong-softcap",
                truth.cap > 0 ? "the softcap is {} times what it should be, as if a factor of the "
                                "scores came on its other side"
                              : "the scores have a softcap of {}");
  }
  propose_biases(reading, used, rules);
  propose_masks(reading, used, rules);
}

}  // namespace attndiff::explain
