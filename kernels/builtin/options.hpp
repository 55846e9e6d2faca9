#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "attndiff/plugin.h"
#include "kernels/builtin/status.hpp"

namespace attndiff {

/// A plug-in's options. Each is taken once, and what remains is unknown.
class PluginOptions {
 public:
  PluginOptions(const attndiff_option* options, int64_t count) : left_(options, options + count) {}

  /// If the name is repeated, the last value wins.
  std::optional<std::string> take(std::string_view name) {
    known_ += (known_.empty() ? "" : ", ") + std::string(name);
    std::optional<std::string> value;
    for (const attndiff_option& option : left_) {
      if (option.name == name) value = option.value;
    }
    std::erase_if(left_, [&](const attndiff_option& option) { return option.name == name; });
    return value;
  }

  /// A whole number, perhaps with k for 1024 or M for 1024k, as in suites.
  int64_t take_count(std::string_view name, int64_t if_absent) {
    const std::optional<std::string> text = take(name);
    if (!text) return if_absent;
    int64_t count = -1;
    const std::string_view suffix =
        std::from_chars(text->data(), text->data() + text->size(), count).ptr;
    const int shift = suffix == "k" || suffix == "K" ? 10 : suffix == "M" ? 20 : 0;
    if (count < 0 || count > (INT64_MAX >> shift) || (shift == 0 && !suffix.empty())) {
      throw StatusError(ATTNDIFF_ERROR, "option '" + std::string(name) +
                                            "' must be a whole number such as 64 or 4k, not '" +
                                            *text + "'");
    }
    return count << shift;
  }

  const std::vector<attndiff_option>& left() const { return left_; }

  void reject_unknown() const {
    for (const attndiff_option& option : left_) {
      if (std::string_view(option.name).starts_with("attndiff.")) continue;
      throw StatusError(ATTNDIFF_ERROR, "unknown option '" + std::string(option.name) +
                                            "'; this plug-in takes " + known_);
    }
  }

 private:
  std::vector<attndiff_option> left_;
  std::string known_;
};

}  // namespace attndiff
