#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace attndiff {

struct HttpRequest {
  std::string url;
  std::string key;   // a bearer token; empty for none
  std::string body;  // JSON; empty for a GET
  double patience;   // seconds that may pass without progress
};

struct HttpResponse {
  enum class End { whole, unreachable, broken, silent, cut_off };

  End end = End::whole;
  std::string problem;  // unless it is whole or cut off
  long status = 0;
  std::string body;
  std::string redirect;
  double retry_after = 0;
  double seconds = 0;
};

enum class Heard { nothing_new, progress, too_much };

/// Is given the body as it comes, with the seconds since the start.
using BodyListener = std::function<Heard(std::string_view bytes, double seconds)>;

/// One request on a connection of its own. It follows no redirect, so the key and the prompt go
/// only where the user sent them. Throws Interrupted.
HttpResponse http_exchange(const HttpRequest& request, const BodyListener& listener);

}  // namespace attndiff
