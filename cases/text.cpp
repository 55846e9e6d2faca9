#include "cases/text.hpp"

#include <algorithm>
#include <numeric>

namespace attndiff {
namespace {

constexpr size_t kLongestQuote = 80;

}  // namespace

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    const std::string_view piece = trimmed(text.substr(start, end - start));
    if (!piece.empty()) pieces.emplace_back(piece);
    start = end + 1;
  }
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string result;
  for (size_t i = 0; i < pieces.size(); ++i)
    result.append(i > 0 ? separator : "").append(pieces[i]);
  return result;
}

std::string in_quotes(std::string_view text) {
  std::string result = "'";
  return result.append(text.substr(0, kLongestQuote))
      .append(text.size() > kLongestQuote ? "...'" : "'");
}

std::string unknown_name(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& known) {
  const std::string typed = lowercase(name.substr(0, kLongestQuote));
  const std::string* closest = nullptr;
  size_t least = std::max<size_t>(2, typed.size() / 3 + 1);
  for (const std::string& candidate : known) {
    const size_t distance = edit_distance(typed, candidate);
    if (distance < least) {
      least = distance;
      closest = &candidate;
    }
  }
  return "unknown " + std::string(kind) + " " + in_quotes(name) +
         (closest != nullptr ? "; did you mean " + in_quotes(*closest) + "?"
                             : "; choose from " + join(known, ", "));
}

std::string with_commas(int64_t number) {
  std::string text = std::to_string(number);
  const size_t sign = number < 0 ? 1 : 0;
  for (size_t end = text.size(); end > 3 + sign; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string counted(int64_t number, std::string_view noun) {
  return with_commas(number).append(" ").append(noun).append(number == 1 ? "" : "s");
}

std::string hex64(uint64_t value) {
  std::string text(16, '0');
  for (size_t i = text.size(); i-- > 0; value >>= 4) text[i] = "0123456789abcdef"[value & 15];
  return text;
}

}  // namespace attndiff
