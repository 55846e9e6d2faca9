#include "reports/formats/clean_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "cases/text.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

/// The first and last of each range of byte sequences that printable() lets through, and a file
/// should not hold.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kUnfit = {{
    {"\xE0\x80\x80", "\xE0\x9F\xBF"},          // overlong
    {"\xE2\x80\xA8", "\xE2\x80\xAE"},          // NOLINT(misc-misleading-bidirectional): overrides
    {"\xE2\x81\xA6", "\xE2\x81\xA9"},          // NOLINT(misc-misleading-bidirectional): isolates
    {"\xED\xA0\x80", "\xED\xBF\xBF"},          // surrogates
    {"\xEF\xBF\xBE", "\xEF\xBF\xBF"},          // forbidden in XML
    {"\xF0\x80\x80\x80", "\xF0\x8F\xBF\xBF"},  // overlong
    {"\xF4\x90\x80\x80", "\xF4\xBF\xBF\xBF"},  // past the last code point
}};

size_t unfit_length(std::string_view text) {
  for (const auto& [first, last] : kUnfit) {
    const std::string_view start = text.substr(0, first.size());
    if (first <= start && start <= last) return start.size();
  }
  return 0;
}

}  // namespace

std::string clean_line(std::string_view text) {
  if (std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; }))
    return std::string(text);
  const std::string shown = printable(text);
  std::string clean;
  for (std::string_view rest = shown; !rest.empty();) {
    const size_t unfit = unfit_length(rest);
    for (const char byte : rest.substr(0, unfit))
      clean.append("\\x").append(hex64(static_cast<unsigned char>(byte)).substr(14));
    if (unfit == 0) clean += rest.front();
    rest.remove_prefix(std::max<size_t>(unfit, 1));
  }
  return clean;
}

std::string clean_lines(std::string_view text) {
  std::string clean;
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    clean.append(clean_line(text.substr(0, end))).append("\n");
    text.remove_prefix(end + 1);
  }
  return clean + clean_line(text);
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
