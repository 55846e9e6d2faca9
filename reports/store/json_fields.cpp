#include "reports/store/json_fields.hpp"

#include "cases/text.hpp"

namespace attndiff {

FieldWriter::FieldWriter(size_t room) : object_(Json::object()) {
  object_.get_ref<Json::object_t&>().reserve(room);
}

void FieldWriter::add(std::string_view name, Json value) {
  // The names in a list are distinct, so there is no need to look each one up.
  object_.get_ref<Json::object_t&>().emplace_back(name, std::move(value));
}

void FieldReader::require(std::string_view name) const {
  if (!has(name)) throw InputError(in_quotes(name) + " is missing");
}

size_t codec::index_of_name(const JsonValue& name, std::span<const std::string_view> names,
                            std::string_view kind) {
  const std::string_view text = name.text();
  const auto found = std::ranges::find(names, text);
  if (found == names.end())
    throw InputError("unknown " + std::string(kind) + " " + in_quotes(text));
  return found - names.begin();
}

}  // namespace attndiff
