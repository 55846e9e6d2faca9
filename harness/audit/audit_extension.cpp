#include "harness/audit/audit_extension.hpp"

#include "cases/text.hpp"
#include "harness/audit/error_grid.hpp"
#include "reports/store/json_fields.hpp"

namespace attndiff::audit {
namespace {

constexpr auto kBadRowFields = codec::object_of([](auto& json, auto& row) {
  json.field("sequence", row.sequence);
  json.field("head", row.head);
  json.field("query", row.query);
});

constexpr auto kPlaceFields = codec::object_of([](auto& json, auto& place) {
  json.field("layer", place.layer, codec::kOptional);
  json.field("step", place.step, codec::kOptional);
  json.required("call", place.call);
  json.field("process", place.process);
  json.field("function", place.function);
  json.field("part", place.part);
  json.field("first_bad_row", place.first_bad_row, codec::optional_of(kBadRowFields));
  json.field("count", place.count);
  json.field("stored", place.is_stored);
});

void read_place(const JsonValue& line, Result& result) {
  CallPlace place;
  kPlaceFields.read(line, place);
  attach(result, std::move(place));
}

Facts function_facts(const ImplementationRecord& record) {
  return {{"function", record.path},
          {"version", record.version},
          {"device", record.gpu.empty() ? "CPU" : record.gpu},
          {"declared rounding", join(record.rounding, ", ")}};
}

Facts place_columns(const Result& result) {
  const auto text = [](std::optional<int64_t> number) {
    return number ? std::to_string(*number) : "";
  };
  const CallPlace place = result.details.has_value() ? place_of(result) : CallPlace{};
  return {{"layer", text(place.layer)},
          {"step", text(place.step)},
          {"call", text(place.call)},
          {"process", text(place.process)}};
}

}  // namespace

const Extension& audit_extension() {
  static constexpr Extension kExtension{
      .command = "audit",
      .subject = "a program's calls",
      .blind_spot = {},
      .write_result = [](const Result& result) { return kPlaceFields.write(place_of(result)); },
      .read_result = read_place,
      .write_search = nullptr,
      .read_search = nullptr,
      .counterpart = nullptr,
      .slowdown = nullptr,
      .facts = function_facts,
      .columns = place_columns,
      .findings = nullptr,
      .figure = error_grid,
      .place = place_text};
  return kExtension;
}

std::string place_text(const Result& result) {
  const CallPlace& place = place_of(result);
  std::vector<std::string> parts;
  if (place.layer) parts.push_back("layer " + std::to_string(*place.layer));
  if (place.step) parts.push_back("step " + std::to_string(*place.step));
  parts.push_back("call " + std::to_string(place.call) +
                  (place.process > 0 ? " of process " + std::to_string(place.process) : ""));
  return join(parts, ", ");
}

}  // namespace attndiff::audit
