#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace attndiff {

/// Keys and passwords, which must reach no output. Whatever a server, a worker or the user wrote
/// goes through hidden() before it is shown, stored or cut short.
class Secrets {
 public:
  /// A secret may be echoed in part, or with some characters escaped, so each piece of it of this
  /// length is hidden by itself.
  static constexpr size_t kPieceLength = 8;

  Secrets() = default;
  explicit Secrets(std::string_view stand_in) : stand_in_(stand_in) {}

  /// As it is, and with a URL's escapes added or undone.
  void add(const std::string& secret);

  std::string hidden(std::string_view text) const;

 private:
  std::string stand_in_ = "[hidden]";
  std::map<size_t, std::set<std::string, std::less<>>> pieces_by_length_;
};

/// Not libcurl's, which only `needle` may count on.
std::string percent_decoded(std::string_view text);

}  // namespace attndiff
