#pragma once

#include <optional>
#include <string>

namespace attndiff {

/// As they were written, with no escape undone.
struct UrlParts {
  std::string scheme;
  std::optional<std::string> user;
  std::optional<std::string> password;
  std::string origin;             // the scheme, the host and the port
  std::string origin_with_login;  // and the user and the password too
  std::string path;
  std::string query;
};

/// Nothing unless libcurl takes it for a URL, of any scheme.
std::optional<UrlParts> split_url(const std::string& url);

}  // namespace attndiff
