#include "harness/needle/endpoint.hpp"

#include "cases/input_error.hpp"

namespace attndiff {
namespace {

/// What `http://$HOST/v1` and `http://host:$PORT` become with the variable unset. libcurl would go
/// to the host `v1`, or to port 80. A password that starts with a bare / looks the same.
bool has_gap(std::string_view after_scheme) {
  if (!after_scheme.starts_with("://")) return true;
  const std::string_view authority = after_scheme.substr(0, after_scheme.find_first_of("/?#", 3));
  return authority == "://" || authority.ends_with(':');
}

}  // namespace

std::string Endpoint::url_of(std::string_view route) const {
  return base.origin_with_login + base.path + std::string(route) +
         (base.query.empty() ? "" : "?" + base.query);
}

std::string Endpoint::address() const {
  return base.origin + base.path;
}

UrlParts parse_base_url(const std::string& url) {
  UrlParts parts = split_url(url).value_or(UrlParts{});
  if ((parts.scheme != "http" && parts.scheme != "https") ||
      has_gap(std::string_view(url).substr(parts.scheme.size()))) {
    throw InputError("expected a URL such as http://HOST:8000/v1");
  }
  while (parts.path.ends_with('/')) parts.path.pop_back();
  for (const std::string_view route : {"/chat/completions", "/completions"}) {
    if (!parts.path.ends_with(route)) continue;
    parts.path.resize(parts.path.size() - route.size());
    return parts;
  }
  if (parts.path.empty()) parts.path = "/v1";
  return parts;
}

}  // namespace attndiff
