#include "harness/needle/url.hpp"

#include <memory>

#include "harness/needle/libcurl.hpp"

namespace attndiff {

std::optional<UrlParts> split_url(const std::string& url) {
  if (url.empty()) return std::nullopt;
  const Libcurl& curl = libcurl();
  const std::unique_ptr<void, void (*)(void*)> handle(curl.url(), curl.url_cleanup);
  const auto set = [&](Libcurl::UrlPart part, const char* text) {
    return curl.url_set(handle.get(), part, text, Libcurl::kAnyScheme | Libcurl::kPathAsIs) == 0;
  };
  const auto get = [&](Libcurl::UrlPart part) -> std::optional<std::string> {
    char* text = nullptr;
    if (curl.url_get(handle.get(), part, &text, 0) != 0) return std::nullopt;
    return std::unique_ptr<char, void (*)(void*)>(text, curl.free).get();
  };
  if (!set(Libcurl::kWholeUrl, url.c_str())) return std::nullopt;
  UrlParts parts;
  parts.scheme = get(Libcurl::kScheme).value_or("");
  parts.user = get(Libcurl::kUser);
  parts.password = get(Libcurl::kPassword);
  parts.path = get(Libcurl::kPath).value_or("");
  parts.query = get(Libcurl::kQuery).value_or("");

  const auto root_without = [&](std::initializer_list<Libcurl::UrlPart> dropped) {
    for (const Libcurl::UrlPart part : dropped) set(part, nullptr);
    std::string root = get(Libcurl::kWholeUrl).value_or("");
    if (root.ends_with('/')) root.pop_back();
    return root;
  };
  parts.origin_with_login = root_without({Libcurl::kPath, Libcurl::kQuery, Libcurl::kFragment});
  parts.origin = root_without({Libcurl::kUser, Libcurl::kPassword});
  return parts;
}

}  // namespace attndiff
