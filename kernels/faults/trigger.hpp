// Decides which calls a fault strikes. The driver makes a trigger out of conditions on axes, and
// hands it to the plug-in as the text of one option.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/faults/call_readers.hpp"

namespace attndiff::faults {

inline constexpr const char* kTriggerOption = "attndiff.trigger";

/// Cuts the text up to the separator, and that too, off the front.
inline std::string take_field(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), field.size() + 1));
  return std::string(field);
}

/// A test of something that a call shows.
struct Condition {
  enum class Source : char {
    reader = 'r',    // of call_readers.hpp
    scalar = 's',    // its value, or `if_absent`
    presence = 'p',  // a bit for each scalar or tensor that the call has; commas part their names
  };

  bool holds(const attndiff_call& call) const {
    const CallReader* reader = source == Source::reader ? find_reader(name) : nullptr;
    if (reader != nullptr && reader->word != nullptr)
      return (reader->word({call}) == word) != negated;
    const double read = reader != nullptr          ? reader->number({call})
                        : source == Source::scalar ? CallFacts{call}.scalar(name.c_str(), if_absent)
                                                   : names_present(call);
    const double value = modulus > 0 ? std::fmod(read, modulus) : read;
    const bool within = std::isnan(least) ? std::isnan(value) : value >= least && value <= most;
    return within != negated;
  }

  double names_present(const attndiff_call& call) const {
    int bits = 0;
    std::string_view names = name;
    for (int bit = 1; !names.empty(); bit *= 2) {
      const std::string one = take_field(names, ',');
      if (CallFacts{call}.has_tensor_or_scalar(one.c_str())) bits |= bit;
    }
    return bits;
  }

  Source source = Source::reader;
  std::string name{};
  double if_absent = NAN;
  double modulus = 0;
  double least = -HUGE_VAL;  // NaN asks for a call that lacks the number
  double most = HUGE_VAL;
  std::string word{};  // for a reader of words; empty asks for a call that has none
  bool negated = false;
};

/// Conditions that must all hold, and the share of such calls that are struck.
struct Trigger {
  bool matches(const attndiff_call& call) const {
    return std::all_of(conditions.begin(), conditions.end(),
                       [&](const Condition& condition) { return condition.holds(call); });
  }

  /// Every field, with a semicolon after each.
  std::string encoded() const {
    std::string text;
    const auto add = [&](double number) {
      char digits[32];
      std::snprintf(digits, sizeof digits, "%.17g;", number);
      text += digits;
    };
    add(chance);
    for (const Condition& one : conditions) {
      text.append({static_cast<char>(one.source), ';'}).append(one.name + ';' + one.word + ';');
      for (const double number : {one.if_absent, one.modulus, one.least, one.most}) add(number);
      add(one.negated ? 1 : 0);
    }
    return text;
  }

  /// Throws std::invalid_argument.
  static Trigger decoded(std::string_view text) {
    const auto number = [&] { return std::strtod(take_field(text, ';').c_str(), nullptr); };
    Trigger trigger;
    trigger.chance = number();
    while (!text.empty()) {
      Condition& one = trigger.conditions.emplace_back();
      one.source = static_cast<Condition::Source>(take_field(text, ';')[0]);
      one.name = take_field(text, ';');
      one.word = take_field(text, ';');
      for (double* field : {&one.if_absent, &one.modulus, &one.least, &one.most}) *field = number();
      one.negated = number() != 0;
      if (one.source == Condition::Source::reader && find_reader(one.name) == nullptr)
        throw std::invalid_argument("this libseeded.so cannot read '" + one.name + "' off a call");
    }
    return trigger;
  }

  std::vector<Condition> conditions{};
  double chance = 1;
};

}  // namespace attndiff::faults
