#include "reports/formats/page_json.hpp"

#include "cases/text.hpp"
#include "reports/formats/clean_text.hpp"

namespace attndiff {

std::string json_text(std::string_view text) {
  std::string json = "\"";
  for (const char letter : clean_lines(text)) {
    if (letter == '"' || letter == '\\' || letter == '\n' || letter == '<') {
      json.append("\\u").append(hex64(letter).substr(12));
    } else {
      json += letter;
    }
  }
  return json + "\"";
}

std::string json_object(const JsonMembers& members) {
  std::string json = "{";
  for (const auto& [name, value] : members)
    json.append(json.size() > 1 ? ",\n" : "").append(json_text(name)).append(":").append(value);
  return json + "}";
}

}  // namespace attndiff
