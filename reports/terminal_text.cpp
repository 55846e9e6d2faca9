#include "reports/terminal_text.hpp"

#include <utf8/unchecked.h>

#include <algorithm>
#include <array>

#include "cases/text.hpp"

namespace attndiff {
namespace {

constexpr size_t kLongestLine = 400;

/// The text must be valid UTF-8.
size_t width_of(std::string_view text) {
  return utf8::unchecked::distance(text.begin(), text.end());
}

void append_escaped(std::string_view bytes, std::string& text) {
  for (const unsigned char byte : bytes) text.append("\\x").append(hex64(byte).substr(14));
}

}  // namespace

bool is_printable(char32_t character) {
  return character >= 0x20 && (character < 0x7F || character >= 0xA0);
}

std::string escaped_unless(bool (*is_kept)(char32_t), std::string_view text) {
  std::string shown;
  shown.reserve(text.size());
  const char* at = text.data();
  const char* const end = at + text.size();
  while (at != end) {
    for (const char* const invalid = utf8::find_invalid(at, end); at != invalid;) {
      const char* const start = at;
      if (is_kept(utf8::unchecked::next(at))) {
        shown.append(start, at);
      } else {
        append_escaped({start, at}, shown);
      }
    }
    if (at != end) append_escaped({at++, 1}, shown);
  }
  return shown;
}

std::string printable(std::string_view text) {
  return escaped_unless(is_printable, text);
}

std::string first_line(std::string_view text) {
  text = trimmed(text);
  const std::string_view line = trimmed(text.substr(0, std::min(text.find('\n'), kLongestLine)));
  return printable(line) + (line.size() < text.size() ? " ..." : "");
}

std::string padded(std::string_view text, size_t width) {
  return std::string(text).append(width - std::min(width, width_of(printable(text))), ' ');
}

std::string shell_word(std::string_view text) {
  static constexpr std::array<bool, 256> kIsPlain = [] {
    std::array<bool, 256> is_plain{};
    for (const unsigned char letter : std::string_view(
             "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%"))
      is_plain[letter] = true;
    return is_plain;
  }();
  if (!text.empty() && std::ranges::all_of(text, [](unsigned char one) { return kIsPlain[one]; }))
    return std::string(text);
  std::string word = "'";
  for (size_t quote = text.find('\''); quote != std::string_view::npos; quote = text.find('\'')) {
    word.append(text.substr(0, quote)).append("'\\''");
    text.remove_prefix(quote + 1);
  }
  word += text;
  return word + "'";
}

std::string table_text(const std::vector<std::vector<std::string>>& rows,
                       std::string_view alignment) {
  std::vector<size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], width_of(printable(row[i])));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string gap(widths[i] - width_of(cell), ' ');
      line.append("  ").append(alignment[i] == 'r' ? gap + cell : cell + gap);
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
  }
  return text;
}

}  // namespace attndiff
