// Stored JSON, parsed in place. A line of results has some 140 values, and to allocate each of them
// would take longer than all else that a report does.
//
// Every record that attndiff stores is read back through this. The only JSON that nlohmann-json
// parses is no such record: a safetensors header, a server's reply or a piece of the schema.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cases/input_error.hpp"

namespace attndiff {

/// A value is not of the type that was asked for.
class JsonTypeError : public InputError {
 public:
  explicit JsonTypeError(const std::string& cause)
      : InputError("this is damaged: " + cause), cause_(cause) {}

  /// The same, with the name of the field that held the value.
  InputError in_field(std::string_view name) const;

 private:
  std::runtime_error cause_;  // unlike a string, it is copied without throwing
};

/// It points into its document. Whatever asks for one type throws JsonTypeError for another.
struct JsonValue {
  enum class Type : uint8_t { null, flag, number, text, list, object };

  std::string_view name{};  // of a member of an object
  /// A text without its escapes, or any other scalar as it was written.
  std::string_view spelling = "null";
  const JsonValue* children = nullptr;
  uint32_t child_count = 0;
  Type type = Type::null;

  bool is_null() const { return type == Type::null; }

  std::string_view text() const;
  std::span<const JsonValue> items() const;
  std::span<const JsonValue> members() const;
  /// Null if it is absent, or this is no object. Of a name that is given twice, the last counts.
  const JsonValue& member(std::string_view wanted) const;

  void get_to(bool& value) const;
  void get_to(double& value) const;
  void get_to(int64_t& value) const;
  void get_to(std::string& value) const { value = text(); }
  void get_to(std::span<const JsonValue>& values) const { values = items(); }

  template <std::integral Integer>
  void get_to(Integer& value) const {
    int64_t wide = 0;
    get_to(wide);
    value = static_cast<Integer>(wide);
  }

  template <typename Item>
  void get_to(std::vector<Item>& values) const {
    values.clear();
    for (const JsonValue& item : items()) item.get_to(values.emplace_back());
  }
};

class JsonDocument {
 public:
  /// Throws InputError unless the text is JSON in UTF-8. It may start with a byte order mark.
  explicit JsonDocument(std::string_view text);
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;

  const JsonValue& root() const { return values_.back(); }

 private:
  std::string text_;
  std::vector<JsonValue> values_;  // the children of each container lie together, before it
};

}  // namespace attndiff
