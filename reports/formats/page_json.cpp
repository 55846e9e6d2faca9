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

const TextSink& JsonObjectWriter::start(std::string_view name) {
  out_((std::exchange(is_empty_, false) ? "" : ",\n") + json_text(name) + ":");
  return out_;
}

std::string json_object(const JsonMembers& members) {
  std::string json;
  const TextSink append = [&](std::string_view piece) { json += piece; };
  JsonObjectWriter object(append);
  for (const auto& [name, value] : members) object.add(name, value);
  object.close();
  return json;
}

}  // namespace attndiff
