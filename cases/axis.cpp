#include "cases/axis.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include "cases/input_error.hpp"
#include "cases/text.hpp"

namespace attndiff {
namespace {

std::string shortest_text(double value) {
  std::array<char, 32> buffer{};
  return {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value).ptr};
}

/// `Right_Padded` as `right-padded`, and `torch.bfloat16` as `bfloat16`.
std::string as_spelling(std::string_view text) {
  std::string spelling = lowercase(trimmed(text));
  std::ranges::replace(spelling, '_', '-');
  if (spelling.starts_with("torch.")) spelling.erase(0, spelling.find('.') + 1);
  return spelling;
}

}  // namespace

std::vector<std::string> axis_names() {
  std::vector<std::string> names;
  for (const Axis& axis : axis_table()) names.emplace_back(axis.name);
  return names;
}

const Axis& axis_of(const Field& field) {
  return *std::ranges::find(axis_table(), field, &Axis::field);
}

const Axis* find_axis(std::string_view name) {
  const auto table = axis_table();
  const auto found = std::ranges::find(table, name, &Axis::name);
  return found == table.end() ? nullptr : &*found;
}

const Axis& axis_named(std::string_view name) {
  const Axis* axis = find_axis(name);
  if (axis == nullptr) throw InputError(unknown_name("axis", name, axis_names()));
  return *axis;
}

std::optional<int64_t> compressed_rows(const Case& c, const Axis& axis, int64_t tokens) {
  if (c.compress_ratio <= 1 || !axis.is<&Case::kv_len>()) return std::nullopt;
  return tokens / c.compress_ratio;
}

std::optional<int64_t> parse_count(std::string_view text) {
  std::string digits = lowercase(trimmed(text));
  std::erase(digits, '_');
  int64_t count = 0;
  const char* end = digits.data() + digits.size();
  const auto [rest, error] = std::from_chars(digits.data(), end, count);
  const std::string_view suffix = trimmed({rest, end});
  const int64_t unit = suffix == "k" ? 1 << 10 : suffix == "m" ? 1 << 20 : 1;
  if (error != std::errc{} || count < 0 || (unit == 1 && !suffix.empty())) return std::nullopt;
  // "[1,000]" is a YAML list of 1 and 000, and 010 is octal in YAML 1.1. Neither may pass quietly.
  if (digits[0] == '0' && rest - digits.data() > 1) return std::nullopt;
  if (count > std::numeric_limits<int64_t>::max() / unit) return std::nullopt;
  return count * unit;
}

std::optional<double> parse_real(std::string_view text) {
  text = trimmed(text);
  double value = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || rest != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

int64_t parse_value(const Axis& axis, std::string_view text, std::string_view folder) {
  const std::string spelling = as_spelling(text);
  for (const Word& word : axis.takes.words) {
    if (std::ranges::count(word.spellings, spelling, as_spelling) > 0) return word.value;
  }
  if (axis.takes.kind == AxisKind::text) return axis.takes.parse(text, folder);
  const auto in_range = [&](double value) {
    return value >= axis.takes.least && value <= axis.takes.most;
  };
  if (axis.takes.kind == AxisKind::integer) {
    const std::optional<int64_t> count = parse_count(text);
    if (count && in_range(static_cast<double>(*count))) return *count;
  } else if (axis.takes.kind == AxisKind::real) {
    const std::optional<double> real = parse_real(text);
    if (real && in_range(*real)) return std::bit_cast<int64_t>(*real);
  }
  throw InputError(std::string(axis.name) + " cannot be " + in_quotes(text) + "; it takes " +
                   accepted_values(axis));
}

const Word* find_word(const Axis& axis, int64_t value) {
  const auto found = std::ranges::find(axis.takes.words, value, &Word::value);
  return found == axis.takes.words.end() ? nullptr : &*found;
}

std::string value_text(const Axis& axis, int64_t value) {
  if (const Word* word = find_word(axis, value)) return std::string(word->spellings.front());
  if (axis.takes.kind == AxisKind::text) return axis.takes.spell(value);
  return axis.takes.kind == AxisKind::real ? shortest_text(std::bit_cast<double>(value))
                                           : std::to_string(value);
}

std::string accepted_values(const Axis& axis) {
  std::vector<std::string> choices;
  if (axis.takes.kind == AxisKind::integer) {
    choices.push_back("a whole number from " + with_commas(static_cast<int64_t>(axis.takes.least)) +
                      " to " + with_commas(static_cast<int64_t>(axis.takes.most)));
  } else if (axis.takes.kind == AxisKind::real) {
    choices.push_back("a number from " + shortest_text(axis.takes.least) + " to " +
                      shortest_text(axis.takes.most));
  } else if (axis.takes.kind == AxisKind::text) {
    choices.emplace_back(axis.takes.described);
  }
  for (const Word& word : axis.takes.words) choices.emplace_back(word.spellings.front());
  const std::string last = choices.back();
  choices.pop_back();
  return choices.empty() ? last : join(choices, ", ") + " or " + last;
}

std::pair<std::string, std::string> split_assignment(std::string_view text) {
  const size_t sign = text.find('=');
  if (sign == std::string_view::npos)
    throw InputError("expected AXIS=VALUE, not " + in_quotes(text));
  return {std::string(trimmed(text.substr(0, sign))), std::string(trimmed(text.substr(sign + 1)))};
}

}  // namespace attndiff
