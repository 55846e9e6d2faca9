#include "harness/needle/endpoint.hpp"

#include <algorithm>

#include "cases/input_error.hpp"
#include "cases/text.hpp"

namespace attndiff {

UrlParts split_url(std::string_view url) {
  const auto take_until = [&](std::string_view ends) {
    const std::string_view taken = url.substr(0, url.find_first_of(ends));
    url.remove_prefix(taken.size());
    return std::string(taken);
  };
  UrlParts parts;
  if (const size_t end = url.find("://"); end != std::string_view::npos) {
    parts.scheme = lowercase(url.substr(0, end));
    url.remove_prefix(end + 3);
  }
  parts.host = take_until("/?#");
  if (const size_t at = parts.host.rfind('@'); at != std::string::npos) {
    parts.user = parts.host.substr(0, at);
    parts.host.erase(0, at + 1);
  }
  parts.path = take_until("?#");
  parts.query = take_until("#").erase(0, 1);
  return parts;
}

std::string Endpoint::url_of(std::string_view route) const {
  return base.scheme + "://" + (base.user.empty() ? "" : base.user + "@") + base.host + base.path +
         std::string(route) + (base.query.empty() ? "" : "?" + base.query);
}

std::string Endpoint::address() const {
  return base.scheme + "://" + base.host + base.path;
}

UrlParts parse_base_url(std::string_view url) {
  UrlParts parts = split_url(url);
  const size_t colon = parts.host.find(':', parts.host.rfind(']') + 1);
  const std::string port = colon == std::string::npos ? "80" : parts.host.substr(colon + 1);
  const bool has_port = !port.empty() && port.size() <= 5 &&
                        port.find_first_not_of("0123456789") == std::string::npos;
  const auto is_blank = [](unsigned char letter) { return letter <= ' '; };
  // A password with a bare / in it would be taken for a port and a path.
  if ((parts.scheme != "http" && parts.scheme != "https") || parts.host.empty() || colon == 0 ||
      !has_port || std::stoi(port) > 65535 || std::ranges::any_of(url, is_blank)) {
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
