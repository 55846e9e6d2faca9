// JSON that is safe inside a <script> element. It is written as text, since a tree of a million
// values would take many times the memory of the page.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "reports/store/whole_file.hpp"

namespace attndiff {

/// Clean, and with no `<`, so that it can neither close the element nor open a comment in it.
std::string json_text(std::string_view text);

inline std::string json_flag(bool value) {
  return value ? "true" : "false";
}

/// Writes an object as its members come.
class JsonObjectWriter {
 public:
  explicit JsonObjectWriter(const TextSink& out) : out_(out) { out("{"); }

  /// Its value is to be written next, to the sink that this returns.
  const TextSink& start(std::string_view name);
  void add(std::string_view name, std::string_view json) { start(name)(json); }
  void close() const { out_("}"); }

 private:
  const TextSink& out_;
  bool is_empty_ = true;
};

/// Names, and values that are JSON already.
using JsonMembers = std::vector<std::pair<std::string, std::string>>;
std::string json_object(const JsonMembers& members);

template <typename Range, typename ToJson>
std::string json_list(const Range& items, const ToJson& to_json) {
  std::string json = "[";
  for (const auto& item : items) json.append(json.size() > 1 ? "," : "").append(to_json(item));
  return json + "]";
}

inline std::string json_texts(const std::vector<std::string>& texts) {
  return json_list(texts, json_text);
}

}  // namespace attndiff
