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

const Json& FieldReader::find(std::string_view name) const {
  static const Json null;
  const auto* members = object_.get_ptr<const Json::object_t*>();
  if (members == nullptr) return null;
  // Of a name that is given twice, the last counts.
  const auto found = std::find_if(members->rbegin(), members->rend(),
                                  [&](const auto& member) { return member.first == name; });
  return found == members->rend() ? null : found->second;
}

void FieldReader::require(std::string_view name) const {
  if (!has(name)) throw InputError(in_quotes(name) + " is missing");
}

std::string scalar_text(const Json& value) {
  if (value.is_number_integer()) return std::to_string(value.get<int64_t>());
  if (value.is_boolean()) return value.get<bool>() ? "true" : "false";
  return value.is_string() ? value.get<std::string>() : dump(value, -1);
}

size_t codec::index_of_name(const Json& name, std::span<const std::string_view> names,
                            std::string_view kind) {
  const auto& text = name.get_ref<const std::string&>();
  const auto found = std::ranges::find(names, text);
  if (found == names.end())
    throw InputError("unknown " + std::string(kind) + " " + in_quotes(text));
  return found - names.begin();
}

}  // namespace attndiff
