#include "harness/needle/secrets.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "cases/text.hpp"
#include "harness/needle/endpoint.hpp"

namespace attndiff {
namespace {

constexpr size_t kPieceLength = 8;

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

/// As in a header of basic authentication, less the padding.
std::string base64(std::string_view text) {
  constexpr std::string_view kLetters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string encoded;
  uint32_t bits = 0;
  int held = 0;
  for (const unsigned char byte : text) {
    bits = (bits << 8 | byte) & 0xFFFF;
    for (held += 8; held >= 6; held -= 6) encoded += kLetters[bits >> (held - 6) & 63];
  }
  if (held > 0) encoded += kLetters[bits << (6 - held) & 63];
  return encoded;
}

}  // namespace

void Secrets::add(const std::string& secret) {
  if (secret.empty()) return;
  for (const std::string& form : {secret, percent_decoded(secret), percent_encoded(secret)}) {
    const size_t length = std::min(form.size(), kPieceLength);
    for (size_t at = 0; at + length <= form.size(); ++at) {
      std::string piece = form.substr(at, length);
      if (std::ranges::count(pieces_, piece) == 0) pieces_.push_back(std::move(piece));
    }
  }
}

void Secrets::add_from_url(std::string_view url) {
  const UrlParts parts = split_url(url);
  if (!parts.user.empty()) {
    const size_t colon = parts.user.find(':');
    const bool has_password = colon != std::string::npos && colon + 1 < parts.user.size();
    add(has_password ? parts.user.substr(colon + 1) : parts.user.substr(0, colon));
    if (has_password && colon >= 2 * kPieceLength) add(parts.user.substr(0, colon));
    add(base64(percent_decoded(parts.user) + (colon == std::string::npos ? ":" : "")));
  }
  for (const std::string& parameter : split(parts.query, "&")) {
    const std::string value = parameter.substr(parameter.find('=') + 1);
    const std::string name = lowercase(parameter.substr(0, parameter.size() - value.size()));
    const auto is_in_name = [&](const char* word) { return name.find(word) != std::string::npos; };
    if (value.size() >= kPieceLength ||
        std::ranges::any_of(std::vector{"key", "token", "secret", "pass", "auth"}, is_in_name)) {
      add(value);
    }
  }
}

std::string Secrets::hidden(std::string_view text) const {
  std::vector<bool> is_secret(text.size());
  for (const std::string& piece : pieces_) {
    for (size_t at = text.find(piece); at != std::string_view::npos; at = text.find(piece, at + 1))
      std::fill_n(is_secret.begin() + at, piece.size(), true);
  }
  std::string shown;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!is_secret[i]) {
      shown += text[i];
    } else if (i == 0 || !is_secret[i - 1]) {
      shown += "[hidden]";
    }
  }
  return shown;
}

}  // namespace attndiff
