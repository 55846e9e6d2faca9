#include "harness/needle/prompt.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "cases/text.hpp"
#include "numeric/hash.hpp"

namespace attndiff {
namespace {

// The words of a list have one length, so that prompts of one size are equally long even to a
// tokenizer that spells them out.
constexpr std::array kAdjectives = {"blue", "cold", "dark", "deep", "fine", "flat", "gray", "huge",
                                    "kind", "long", "calm", "nice", "pale", "rich", "slow", "soft",
                                    "tall", "thin", "tiny", "warm", "wide", "wild", "wise", "busy"};
constexpr std::array kNouns = {"bird", "boat", "book", "door", "farm", "fish", "hill", "king",
                               "lake", "moon", "park", "rain", "road", "rock", "ship", "snow",
                               "star", "town", "tree", "wall", "wind", "wood", "girl", "team"};
constexpr std::array kVerbs = {"sees", "gets", "hits", "asks", "pays", "uses",
                               "sets", "puts", "adds", "owns", "wins", "cuts"};
constexpr std::array kPlaces = {"Paris", "Tokyo", "China", "India", "Japan", "Italy", "Spain",
                                "Egypt", "Texas", "Kenya", "Chile", "Korea", "Miami", "Wales"};
static_assert(kPlaces.size() >= kMostNeedles);
constexpr int64_t kSentenceLength = 8;

struct Draws {
  uint64_t key;
  uint64_t count = 0;

  uint64_t below(uint64_t end) { return hash_at(key, count++) % end; }
  template <typename Words>
  std::string word(const Words& words) {
    return words[below(words.size())];
  }
};

/// "The cold bird sees the tall ship. ", with more adjectives to make up a length.
void add_sentence(Draws& draws, int64_t extra_words, std::string& text) {
  text += "The ";
  for (int64_t i = 0; i <= extra_words; ++i) text += draws.word(kAdjectives) + " ";
  text += draws.word(kNouns) + " ";
  text += draws.word(kVerbs) + " the ";
  text += draws.word(kAdjectives) + " ";
  text += draws.word(kNouns) + ". ";
}

template <typename Draw>
std::vector<std::string> distinct(size_t count, Draw draw) {
  std::vector<std::string> values;
  while (values.size() < count) {
    std::string value = draw();
    if (std::ranges::count(values, value) == 0) values.push_back(std::move(value));
  }
  return values;
}

std::string lead_in(const std::string& place) {
  return "The secret code for " + place + " is";
}

}  // namespace

Prompt make_prompt(uint64_t key, int64_t filler, const std::vector<int64_t>& depths, Form form) {
  Draws draws{key};
  const auto places = distinct(depths.size(), [&] { return draws.word(kPlaces); });
  Prompt prompt;
  prompt.places = places;
  static_assert(kCodeDigits == 6);
  prompt.codes =
      distinct(depths.size(), [&] { return std::to_string(100'000 + draws.below(900'000)); });

  const int64_t sentences = filler / kSentenceLength;
  std::string text;
  size_t needle = 0;
  for (int64_t written = 1; written <= sentences; ++written) {
    add_sentence(draws, written == sentences ? filler % kSentenceLength : 0, text);
    if (written * kSentenceLength < kLeastFiller) continue;
    for (; needle < depths.size() && (depths[needle] * sentences + 50) / 100 <= written; ++needle)
      text += lead_in(places[needle]) + " " + prompt.codes[needle] + ". ";
  }
  text.pop_back();
  if (form == Form::chat) {
    prompt.texts = {text + "\n\nFrom the text above, give the secret code for each of: " +
                    join(places, ", ") + ". Answer with the codes only."};
  } else {
    for (const std::string& place : places)
      prompt.texts.push_back(text + "\n\nRemember: " + lead_in(place));
  }
  return prompt;
}

}  // namespace attndiff
