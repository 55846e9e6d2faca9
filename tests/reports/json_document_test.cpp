#include "reports/store/json_document.hpp"

#include "reports/store/json.hpp"
#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

Json tree_of(const JsonValue& value) {
  if (value.type == JsonValue::Type::text) return value.text();
  if (value.type == JsonValue::Type::list) {
    Json list = Json::array();
    for (const JsonValue& item : value.items()) list.push_back(tree_of(item));
    return list;
  }
  if (value.type != JsonValue::Type::object) return Json::parse(value.spelling);
  Json object = Json::object();
  for (const JsonValue& member : value.members())
    object[std::string(member.name)] = tree_of(member);
  return object;
}

template <typename Number>
Number number_in(std::string_view text) {
  Number number = 0;
  JsonDocument(text).root().get_to(number);
  return number;
}

std::string damage_in(const std::string& text) {
  try {
    const JsonDocument document(text);
  } catch (const InputError& error) {
    return error.what();
  }
  return "none";
}

TEST_CASE("a document holds what another parser finds in it") {
  for (
      const std::string text :
      {R"({"b":[1,-2,3.5,[],{},[{"c":null},[[7],8]]],"a":{"":true,"d":"\u00e9\n\u0000\""},"e":[0]})",
       "\xEF\xBB\xBF{\"\xC3\xA9\": false}\r", "[]", "7"}) {
    CHECK(tree_of(JsonDocument(text).root()).dump() == Json::parse(text).dump());
  }
}

TEST_CASE("of a name that is given twice the last counts, and one that is absent is null") {
  const JsonDocument document(R"({"a":"first","b":{"c":1},"a":"last"})");
  CHECK(document.root().member("a").text() == "last");
  CHECK(document.root().member("c").is_null());
}

TEST_CASE("numbers keep every bit") {
  CHECK(number_in<double>("0.00025682872479690236") == 0.00025682872479690236);
  CHECK(number_in<double>("5e-324") == 5e-324);
  CHECK(number_in<double>("1e-400") == 0);
  CHECK(number_in<int64_t>("9007199254740993") == 9007199254740993);
  CHECK(number_in<int64_t>("12.0") == 12);
  CHECK_THROWS_AS(number_in<int64_t>("1e19"), InputError);
  CHECK_THROWS_AS(number_in<double>("2e308"), InputError);
  CHECK_THROWS_AS(number_in<double>("\"1\""), InputError);
}

TEST_CASE("damage is refused, with its place") {
  for (const char* text : {"", "{} x", "[NaN]", "[Infinity]", "[1,]", "{\"a\":\"b", "\"\t\""})
    CHECK(damage_in(text).starts_with("this is damaged: at column"));
  CHECK(damage_in("{\n  \"a\": ?}") == "this is damaged: at line 2, column 8, invalid value");
  CHECK(damage_in("\"ab\xFF\"") == "this is damaged: at column 4, a byte is not valid in utf-8");
  CHECK(damage_in(std::string("{}\0{}", 5)) == "this is damaged: at column 3, a byte is zero");
  CHECK(damage_in(std::string(1'000'000, '[')).ends_with("it is nested too deeply"));
}

}  // namespace
}  // namespace attndiff
