#include "harness/config/seeded_trigger.hpp"

#include "cases/input_error.hpp"
#include "cases/operator_type.hpp"
#include "cases/text.hpp"
#include "kernels/faults/seeding.hpp"

namespace attndiff {
namespace {

using faults::Condition;
using faults::parse_number;

bool means_absent(std::string_view word) {
  return word == "none" || word == "auto";
}

bool takes_numbers(const Axis& axis) {
  return axis.takes.kind == AxisKind::integer || axis.takes.kind == AxisKind::real;
}

/// As a scalar holds it.
double scalar_value(const Axis& axis, AxisValue value) {
  if (takes_numbers(axis) && value == axis.usual() && find_word(axis, value) != nullptr) return NAN;
  return axis.takes.kind == AxisKind::real ? std::bit_cast<double>(value)
                                           : static_cast<double>(value);
}

/// A bit for each of the axis's names that a call has at that value.
double names_in_call(const Axis& axis, AxisValue value) {
  Case c;
  axis.set_in(c, value);
  int bits = 0;
  for (int bit = 1; const CallName& passed : axis.in_call) {
    if (passed.when != nullptr ? passed.when(c) : axis.is_set_in(c)) bits |= bit;
    bit *= 2;
  }
  return bits;
}

std::vector<std::string> shown_axes() {
  std::vector<std::string> names;
  for (const Axis& axis : axis_table()) {
    if (faults::find_reader(axis.name) != nullptr || !axis.in_call.empty())
      names.emplace_back(axis.name);
  }
  for (const faults::CallReader& reader : faults::call_readers()) {
    if (find_axis(reader.name) == nullptr) names.emplace_back(reader.name);
  }
  names.emplace_back("chance");
  return names;
}

/// With no test yet.
Condition condition_on(const std::string& name) {
  if (faults::find_reader(name) != nullptr) return {Condition::Source::reader, name};
  const Axis* axis = find_axis(name);
  if (axis == nullptr) throw InputError(unknown_name("axis", name, shown_axes()));
  if (axis->in_call.empty())
    throw InputError("a call shows no axis '" + name + "'; use " + join(shown_axes(), ", "));
  std::vector<std::string> names;
  for (const CallName& passed : axis->in_call) {
    if (passed.form == CallName::Form::number)
      return {Condition::Source::scalar, passed.name, scalar_value(*axis, axis->usual())};
    names.emplace_back(passed.name);
  }
  return {Condition::Source::presence, join(names, ",")};
}

/// Null if the text is none of the axis's words.
const Word* word_spelled(const Axis& axis, const std::string& text) {
  try {
    return find_word(axis, parse_value(axis, text));
  } catch (const InputError&) {
    return nullptr;
  }
}

/// Where a call shows only which names it has, the first word to give those names stands for all.
double presence_value(const Axis& axis, const Word& word) {
  const double names = names_in_call(axis, word.value);
  for (const Word& earlier : axis.takes.words) {
    if (&earlier == &word) break;
    if (names_in_call(axis, earlier.value) != names) continue;
    throw InputError("a call does not tell " + std::string(axis.name) + "=" +
                     std::string(word.spellings.front()) + " from " +
                     std::string(earlier.spellings.front()));
  }
  return names;
}

/// For an axis that a call shows as one of its words.
void ask_for_word(const Axis& axis, const std::string& text, Condition& condition) {
  condition.least = condition.most = NAN;
  const Word* word = word_spelled(axis, text);
  if (word == nullptr && means_absent(text)) return;
  if (word == nullptr) {
    std::vector<std::string> known;
    for (const Word& each : axis.takes.words) known.emplace_back(each.spellings.front());
    throw InputError(unknown_name(axis.name, text, known));
  }
  const std::string spelling(word->spellings.front());
  if (condition.source == Condition::Source::presence) {
    condition.least = condition.most = presence_value(axis, *word);
    return;
  }
  if (condition.source == Condition::Source::reader) {
    if (means_absent(spelling)) return;
    const char* shown = axis.is<&Case::op>()
                            ? operator_type(static_cast<Operator>(word->value)).call_name
                        : spelling == "same" ? nullptr
                                             : spelling.c_str();
    if (shown == nullptr) {
      throw InputError("no call shows " + std::string(axis.name) + "=" + spelling +
                       "; name what it stands for");
    }
    condition.word = shown;
  }
  condition.least = condition.most = static_cast<double>(word->value);
}

/// For one that it shows as a number, which need not be one that the axis takes. `axis` may be
/// null.
void ask_for_range(const Axis* axis, const std::string& text, Condition& condition) {
  const auto number = [&](const std::string& part) -> double {
    if (means_absent(part)) return NAN;
    const Word* word = axis != nullptr ? word_spelled(*axis, part) : nullptr;
    if (word != nullptr && means_absent(word->spellings.front())) return NAN;
    if (word != nullptr && condition.source == Condition::Source::scalar)
      return scalar_value(*axis, word->value);
    return parse_number(part);
  };
  const size_t dots = text.find("..");
  condition.least = number(text.substr(0, dots));
  condition.most = dots == std::string::npos ? condition.least : number(text.substr(dots + 2));
  if (condition.least > condition.most ||
      (condition.modulus > 0 && condition.least >= condition.modulus))
    throw InputError("no value lies in " + in_quotes(text));
}

Condition read_condition(const std::string& text) {
  const size_t sign_start = text.find_first_of("<>=!");
  const size_t sign_end = text.find_first_not_of("<>=!", sign_start);
  if (sign_end == std::string::npos)
    throw InputError("expected a condition such as kv_len>=4k, not " + in_quotes(text));
  const std::string subject = text.substr(0, sign_start);
  const std::string sign = text.substr(sign_start, sign_end - sign_start);
  const std::string value = text.substr(sign_end);

  const size_t percent = subject.find('%');
  const std::string name = subject.substr(0, percent);
  Condition condition = condition_on(name);
  const Axis* axis = find_axis(name);
  const bool by_word =
      axis != nullptr && (!takes_numbers(*axis) || condition.source == Condition::Source::presence);
  if (percent != std::string::npos) {
    condition.modulus = parse_number(subject.substr(percent + 1));
    if (condition.modulus < 1 || by_word)
      throw InputError(in_quotes(subject) + " needs a number's axis, and a modulus from 1 on");
  }

  condition.negated = sign == "!=";
  const bool is_equality = sign == "=" || sign == "==" || condition.negated;
  if (by_word) {
    if (!is_equality) throw InputError(name + " takes only = and !=");
    ask_for_word(*axis, value, condition);
  } else if (is_equality) {
    ask_for_range(axis, value, condition);
  } else if (sign == ">=" || sign == ">") {
    const double least = parse_number(value);
    condition.least = sign == ">" ? std::nextafter(least, HUGE_VAL) : least;
  } else if (sign == "<=" || sign == "<") {
    const double most = parse_number(value);
    condition.most = sign == "<" ? std::nextafter(most, -HUGE_VAL) : most;
  } else {
    throw InputError("expected =, !=, <, <=, > or >=, not " + in_quotes(sign));
  }
  return condition;
}

}  // namespace

faults::Trigger read_trigger(const std::string& text) {
  faults::Trigger trigger;
  for (std::string item : split(text, ",")) {
    std::erase(item, ' ');
    if (!item.starts_with("chance=")) {
      trigger.conditions.push_back(read_condition(item));
      continue;
    }
    trigger.chance = parse_number(item.substr(item.find('=') + 1));
    if (trigger.chance <= 0 || trigger.chance > 1)
      throw InputError("chance must be above 0 and at most 1");
  }
  return trigger;
}

}  // namespace attndiff
