#include "harness/needle/url_secrets.hpp"

#include "cases/text.hpp"
#include "harness/needle/url.hpp"
#include "harness/worker/process_facts.hpp"

namespace attndiff {
namespace {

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

void add_url_secrets(const std::string& url, Secrets& secrets) {
  const UrlParts parts = split_url(url).value_or(UrlParts{});
  if (parts.user || parts.password) {
    const std::string user = parts.user.value_or("");
    const std::string password = parts.password.value_or("");
    secrets.add(password);
    // Some services take a token as the user's name.
    if (password.empty() || user.size() >= 2 * Secrets::kPieceLength) secrets.add(user);
    secrets.add(base64(percent_decoded(user + ":" + password)));
  }
  for (const std::string& parameter : split(parts.query, "&")) {
    const std::string value = parameter.substr(parameter.find('=') + 1);
    const std::string name = parameter.substr(0, parameter.size() - value.size());
    if (value.size() >= Secrets::kPieceLength || names_secret(name)) secrets.add(value);
  }
}

}  // namespace attndiff
