#include "reports/formats/clean_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

bool fits_a_file(char32_t character) {
  const bool reorders_text =
      (character >= 0x2028 && character <= 0x202E) || (character >= 0x2066 && character <= 0x2069);
  const bool is_forbidden_in_xml = character == 0xFFFE || character == 0xFFFF;
  return is_printable(character) && !reorders_text && !is_forbidden_in_xml;
}

/// Eight letters at a time, since every text of every result comes this way.
bool is_plain_ascii(std::string_view text) {
  constexpr uint64_t kEach = 0x0101010101010101;
  for (uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    // The top bit of a byte is set if it is above ASCII, is DEL, or is below a space.
    if (((word | (word + kEach) | (word - ' ' * kEach)) & 0x80 * kEach) != 0) return false;
  }
  return std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

}  // namespace

std::string clean_line(std::string_view text) {
  if (is_plain_ascii(text)) return std::string(text);
  return escaped_unless(fits_a_file, text);
}

std::string clean_lines(std::string_view text) {
  std::string clean;
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    clean.append(clean_line(text.substr(0, end))).append("\n");
    text.remove_prefix(end + 1);
  }
  return clean.empty() ? clean_line(text) : clean + clean_line(text);
}

std::string markup_text(std::string_view text) {
  std::string xml;
  xml.reserve(text.size());
  for (const char letter : clean_lines(text)) {
    if (letter != '&' && letter != '<' && letter != '>' && letter != '"') {
      xml += letter;
    } else {
      xml += "&#" + std::to_string(letter) + ";";
    }
  }
  return xml;
}

std::string short_line(std::string_view text) {
  return clean_line(first_line(text));
}

std::string number_text(double value, int digits) {
  if (!std::isfinite(value)) return "inf";
  std::array<char, 32> buffer{};
  return {
      buffer.data(),
      std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::general, digits).ptr};
}

}  // namespace attndiff
