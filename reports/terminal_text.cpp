#include "reports/terminal_text.hpp"

#include <algorithm>

#include "cases/text.hpp"

namespace attndiff {
namespace {

constexpr size_t kLongestLine = 400;

bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0) == 0x80;
}

size_t width_of(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_character);
}

/// The length of the printable UTF-8 character that starts the text, or 0.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  if (!std::ranges::all_of(text.substr(1, length - 1), continues_character)) return 0;
  const bool is_c1_control = lead == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0;
  return is_c1_control ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    if (length > 0) {
      shown.append(text.substr(0, length));
    } else {
      shown.append("\\x").append(hex64(static_cast<unsigned char>(text[0])).substr(14));
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return shown;
}

std::string first_line(std::string_view text) {
  text = trimmed(text);
  const std::string_view line = trimmed(text.substr(0, std::min(text.find('\n'), kLongestLine)));
  return printable(line) + (line.size() < text.size() ? " ..." : "");
}

std::string padded(std::string_view text, size_t width) {
  return std::string(text).append(width - std::min(width, width_of(text)), ' ');
}

std::string shell_word(std::string_view text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string_view::npos)
    return std::string(text);
  std::string word = "'";
  for (const char letter : text)
    word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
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
