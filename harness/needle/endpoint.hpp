#pragma once

#include <string>
#include <string_view>

namespace attndiff {

struct UrlParts {
  std::string scheme;
  std::string user;  // with its password
  std::string host;  // with its port
  std::string path;
  std::string query;
};

/// Takes any text apart, a URL or not.
UrlParts split_url(std::string_view url);

/// Where an OpenAI-compatible API is, and how to be let in.
struct Endpoint {
  UrlParts base;  // its path is the one before /chat/completions
  std::string key;
  std::string model;  // empty to ask the server

  std::string url_of(std::string_view route) const;
  /// Without the user and the query. A key may still be in the path.
  std::string address() const;
};

/// Takes a server's root, its /v1, or a whole route. Throws InputError, which quotes none of it.
UrlParts parse_base_url(std::string_view url);

}  // namespace attndiff
