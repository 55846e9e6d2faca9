#include "harness/config/secrets.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <vector>

namespace attndiff {
namespace {

std::string percent_encoded(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string encoded;
  for (const unsigned char byte : text) {
    if (std::isalnum(byte) != 0 || std::string_view("-._~").find(byte) != std::string_view::npos) {
      encoded += static_cast<char>(byte);
    } else {
      encoded += {'%', kDigits[byte >> 4], kDigits[byte & 15]};
    }
  }
  return encoded;
}

}  // namespace

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    unsigned byte = 0;
    const char* digits = text.data() + i + 1;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return decoded;
}

void Secrets::add(const std::string& secret) {
  if (secret.empty()) return;
  for (const std::string& form : {secret, percent_decoded(secret), percent_encoded(secret)}) {
    const size_t length = std::min(form.size(), kPieceLength);
    for (size_t at = 0; at + length <= form.size(); ++at)
      pieces_by_length_[length].insert(form.substr(at, length));
  }
}

std::string Secrets::hidden(std::string_view text) const {
  std::vector<bool> is_secret(text.size());
  for (const auto& [length, pieces] : pieces_by_length_) {
    for (size_t at = 0; at + length <= text.size(); ++at) {
      if (pieces.contains(text.substr(at, length)))
        std::fill_n(is_secret.begin() + at, length, true);
    }
  }
  std::string shown;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!is_secret[i]) {
      shown += text[i];
    } else if (i == 0 || !is_secret[i - 1]) {
      shown += stand_in_;
    }
  }
  return shown;
}

}  // namespace attndiff
