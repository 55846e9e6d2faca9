#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace attndiff {

/// Keys and passwords, which must reach no output. Whatever a server or the user wrote goes through
/// hidden() before it is shown, stored or cut short.
class Secrets {
 public:
  void add(const std::string& secret);
  /// The password and the query's values, as written and as a server would see them.
  void add_from_url(std::string_view url);

  /// Also hides each piece of eight characters or more, since a server may echo a key in part, or
  /// with some characters escaped.
  std::string hidden(std::string_view text) const;

 private:
  std::vector<std::string> pieces_;
};

}  // namespace attndiff
