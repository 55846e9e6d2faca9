#include "harness/explain/weights/scoring_words.hpp"

#include <fmt/format.h>

#include "cases/text.hpp"
#include "harness/explain/weights/key_words.hpp"

namespace attndiff::explain {

std::optional<Departure> scoring_departure(const RowReading& reading, const Scoring& used) {
  const Scoring& truth = reading.truth().scoring;
  std::vector<std::string> texts;
  std::string name;
  const auto add = [&](bool differs, const char* own_name, std::string text) {
    if (differs && name.empty()) name = own_name;
    if (differs) texts.push_back(std::move(text));
  };
  add(used.query != truth.query, "wrong-query",
      "the scores are made with the Q of " + row_text(reading.problem(), used.query));
  add(used.turn != 0, "rope-misapplied",
      fmt::format("RoPE's position for the query is off by {:+} against the keys'", used.turn));
  add(used.lost_channels.count() > 0, "score-channels-lost",
      lost_channels_text(reading.problem(), used.lost_channels));
  add(used.scale * used.gain != 1, "wrong-scale",
      used.scale == 0 ? "the scores are all alike, as if Q or K were 0"
                      : fmt::format("the scores are scaled by {:.4g}", used.scale * used.gain));
  add(used.cap != truth.cap, "wrong-softcap",
      used.cap == 0 ? "the scores have no softcap"
                    : fmt::format("the scores have a softcap of {:.4g}", used.cap));
  add(used.caps_bias, "wrong-softcap", "the softcap comes after the bias");
  add(used.slope != truth.slope, "wrong-bias",
      fmt::format("the scores have a bias that is linear in distance, with a slope of {:.4g} in "
                  "place of {:.4g}",
                  used.slope, truth.slope));
  add(used.is_signed, "wrong-bias", "ALiBi's distance keeps its sign");
  add(used.slope != 0 && used.anchor != truth.anchor, "wrong-bias",
      fmt::format("ALiBi's distances are measured from key {}, not {}", used.anchor, truth.anchor));
  add(used.mask_row != truth.mask_row, "wrong-mask-row",
      used.mask_row
          ? "the mask tensor's row is that of " + row_text(reading.problem(), *used.mask_row)
          : "the mask tensor adds nothing");
  add(used.mask_shift != 0, "wrong-mask-row", mask_shift_text(used.mask_shift));
  add(used.mask_gain != 1, "wrong-bias",
      fmt::format("the additive mask is multiplied by {:.4g}", used.mask_gain));
  if (texts.empty()) return std::nullopt;
  return Departure{Facet::scores, name, join(texts, ", and ")};
}

std::string lost_channels_text(const Problem& problem, KeyRange channels) {
  return "the scores leave out the channels of Q and K " +
         (channels.end == problem.head_dim
              ? fmt::format("from {} on", channels.first)
              : fmt::format("from {} to {}", channels.first, channels.end - 1));
}

std::string mask_shift_text(int64_t shift) {
  return "each key takes the mask tensor's entry of " + shift_text(shift);
}

}  // namespace attndiff::explain
