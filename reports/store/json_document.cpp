#include "reports/store/json_document.hpp"

// RapidJSON then looks for the end of a text 16 bytes at a time.
#ifdef __SSE2__
#define RAPIDJSON_SSE2
#endif
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>
#include <utf8/unchecked.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "cases/text.hpp"

namespace attndiff {
namespace {

using JsonType = JsonValue::Type;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
/// The parser recurses.
constexpr size_t kDeepestNesting = 256;
constexpr size_t kBytesReadAhead = 16;
/// In a line of results. It only sizes the first allocation.
constexpr size_t kBytesForEachValue = 12;

// RapidJSON names the members of a handler, which hide those of its base.
// NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)
class ValueCollector : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, ValueCollector> {
 public:
  explicit ValueCollector(std::vector<JsonValue>& closed) : closed_(closed) { open_.clear(); }

  bool Null() { return add(JsonType::null, "null"); }
  bool Bool(bool value) { return add(JsonType::flag, value ? "true" : "false"); }
  bool RawNumber(const char* text, size_t size, bool) {
    return add(JsonType::number, {text, size});
  }
  bool String(const char* text, size_t size, bool) { return add(JsonType::text, {text, size}); }
  bool Key(const char* text, size_t size, bool) {
    name_ = {text, size};
    return true;
  }
  bool StartObject() { return add(JsonType::object, "{...}") && ++depth_ <= kDeepestNesting; }
  bool StartArray() { return add(JsonType::list, "[...]") && ++depth_ <= kDeepestNesting; }
  bool EndObject(uint32_t count) { return close(count); }
  bool EndArray(uint32_t count) { return close(count); }

  /// Adds the root. Only now do the values stay where they are.
  void finish() {
    closed_.push_back(open_.front());
    link(closed_.back(), closed_.size() - 1);
  }

 private:
  static std::vector<JsonValue>& scratch() {
    thread_local std::vector<JsonValue> values;
    return values;
  }

  bool add(JsonType type, std::string_view spelling) {
    JsonValue& value = open_.emplace_back();
    value.name = std::exchange(name_, {});
    value.spelling = spelling;
    value.type = type;
    return true;
  }

  bool close(uint32_t count) {
    --depth_;
    const auto first = open_.end() - count;
    std::prev(first)->child_count = count;
    closed_.insert(closed_.end(), first, open_.end());
    open_.erase(first, open_.end());
    return true;
  }

  /// All that lies within the container ends at `end`. Returns where it starts.
  size_t link(JsonValue& container, size_t end) {
    const size_t first = end - container.child_count;
    container.children = closed_.data() + first;
    size_t start = first;
    for (size_t i = end; i-- > first;) {
      if (closed_[i].child_count > 0) start = link(closed_[i], start);
    }
    return start;
  }

  std::vector<JsonValue>& closed_;
  /// Each open container, followed by its children so far. Its room serves the next document too.
  std::vector<JsonValue>& open_ = scratch();
  std::string_view name_;
  size_t depth_ = 0;
};
// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

[[noreturn]] void throw_damage_at(std::string_view text, size_t offset, std::string cause) {
  const std::string_view before = text.substr(0, offset);
  const int64_t line = 1 + std::ranges::count(before, '\n');
  const size_t column = before.size() - (before.rfind('\n') + 1) + 1;
  if (cause.ends_with('.')) cause.pop_back();
  throw InputError("this is damaged: at " +
                   (line > 1 ? "line " + std::to_string(line) + ", " : "") + "column " +
                   std::to_string(column) + ", " + lowercase(cause));
}

bool is_ascii(std::string_view text) {
  unsigned char bits = 0;
  for (const unsigned char byte : text) bits |= byte;
  return bits < 0x80;
}

void require_type(const JsonValue& value, JsonType type) {
  static constexpr std::array kNames = {"null",   "true or false", "a number",
                                        "a text", "a list",        "an object"};
  if (value.type == type) return;
  throw JsonTypeError(std::string("expected ") + kNames[static_cast<size_t>(type)] + ", not " +
                      kNames[static_cast<size_t>(value.type)]);
}

template <typename Number>
bool is_spelled(std::string_view spelling, Number& value) {
  const char* end = spelling.data() + spelling.size();
  const auto [rest, error] = std::from_chars(spelling.data(), end, value);
  return error == std::errc{} && rest == end;
}

}  // namespace

InputError JsonTypeError::in_field(std::string_view name) const {
  return InputError("this is damaged: in " + in_quotes(name) + ", " + cause_.what());
}

std::string_view JsonValue::text() const {
  require_type(*this, Type::text);
  return spelling;
}

std::span<const JsonValue> JsonValue::items() const {
  require_type(*this, Type::list);
  return {children, child_count};
}

std::span<const JsonValue> JsonValue::members() const {
  require_type(*this, Type::object);
  return {children, child_count};
}

const JsonValue& JsonValue::member(std::string_view wanted) const {
  static constexpr JsonValue kAbsent;
  if (type != Type::object) return kAbsent;
  for (size_t i = child_count; i-- > 0;) {
    const std::string_view own = children[i].name;
    // Many names are equally long, and comparing the whole of two is a call.
    if (own.size() == wanted.size() && (own.empty() || own[0] == wanted[0]) && own == wanted)
      return children[i];
  }
  return kAbsent;
}

void JsonValue::get_to(bool& value) const {
  require_type(*this, Type::flag);
  value = spelling == "true";
}

void JsonValue::get_to(double& value) const {
  require_type(*this, Type::number);
  if (is_spelled(spelling, value)) return;
  // from_chars refuses a number that is too small, too.
  value = std::strtod(std::string(spelling).c_str(), nullptr);
  if (!std::isfinite(value)) throw JsonTypeError(in_quotes(spelling) + " is too large");
}

void JsonValue::get_to(int64_t& value) const {
  require_type(*this, Type::number);
  if (is_spelled(spelling, value)) return;
  // A data frame writes 12.0 in a column that also has nulls.
  double real = 0;
  get_to(real);
  if (std::abs(real) >= 0x1p63) throw JsonTypeError(in_quotes(spelling) + " is too large");
  value = static_cast<int64_t>(real);
}

JsonDocument::JsonDocument(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  // The parser's own check of the encoding would double its time.
  if (!is_ascii(text)) {
    const size_t valid = utf8::find_invalid(text.begin(), text.end()) - text.begin();
    if (valid < text.size()) throw_damage_at(text, valid, "a byte is not valid in utf-8");
  }
  text_.reserve(text.size() + kBytesReadAhead);
  text_.append(text).append(kBytesReadAhead, '\0');
  values_.reserve(text.size() / kBytesForEachValue);
  ValueCollector collector(values_);
  rapidjson::InsituStringStream stream(text_.data());
  constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag;
  const rapidjson::ParseResult outcome = rapidjson::Reader().Parse<kFlags>(stream, collector);
  // The parser takes it for the end. A machine that crashes may leave blocks of them in a file.
  if (const size_t end = outcome.IsError() ? outcome.Offset() : stream.Tell();
      end < text.size() && text[end] == '\0')
    throw_damage_at(text, end, "a byte is zero");
  if (outcome.Code() == rapidjson::kParseErrorTermination)
    throw_damage_at(text, outcome.Offset(), "it is nested too deeply");
  if (outcome.IsError())
    throw_damage_at(text, outcome.Offset(), rapidjson::GetParseError_En(outcome.Code()));
  collector.finish();
}

}  // namespace attndiff
