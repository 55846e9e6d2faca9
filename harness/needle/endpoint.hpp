#pragma once

#include <string>
#include <string_view>

#include "harness/needle/url.hpp"

namespace attndiff {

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
UrlParts parse_base_url(const std::string& url);

}  // namespace attndiff
