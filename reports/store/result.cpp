#include "reports/store/result.hpp"

#include <fmt/format.h>

#include <bit>

#include "cases/axis.hpp"
#include "cases/text.hpp"
#include "reports/store/json.hpp"
#include "reports/store/needle_json.hpp"

namespace attndiff {
namespace {

/// An ordered object copies all of its members each time it grows.
Json object_for(size_t members) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(members);
  return object;
}

/// Without the braces.
std::string members_text(const Json& object) {
  const std::string text = dump(object, -1);
  return text.substr(1, text.size() - 2);
}

Json row_json(const RowId& row) {
  return {{"sequence", row.sequence}, {"head", row.head}, {"query", row.query}};
}

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

/// Infinite errors become null, as JSON has no number for them.
Json measurement_json(const Measurement& measured) {
  const ErrorTally& errors = measured.errors;
  const RowSpan& over = errors.over_budget;
  Json same_bits = Json::object();
  for (const auto& [name, kept] : measured.same_bits) same_bits[name] = kept;
  return {{"rel_l2", errors.rel_l2()},
          {"worst_row_rel_l2", errors.worst_row_rel_l2},
          {"budget_ratio", errors.budget_ratio},
          {"drift_ratio", errors.drift_ratio},
          {"lse_ratio", errors.lse_ratio < 0 ? Json() : Json(errors.lse_ratio)},
          {"worst_row", row_json(errors.worst_row)},
          {"rows_checked", errors.rows},
          {"oracle", text_or_null(measured.oracle)},
          {"rows_total", measured.rows_total},
          {"rows_over_budget", over.count},
          {"over_budget_span",
           over.count == 0 ? Json()
                           : Json{{"least", row_json(over.least)}, {"most", row_json(over.most)}}},
          {"output_hash", hex64(measured.output_hash)},
          {"first_sequence_hash", hex64(measured.first_sequence_hash)},
          {"bit_equal", measured.reruns_equal ? Json(*measured.reruns_equal) : Json()},
          {"same_bits", same_bits},
          {"path", text_or_null(measured.path)},
          {"splits_used", measured.splits > 0 ? Json(measured.splits) : Json()},
          {"wall_seconds", measured.wall_seconds},
          {"cpu_seconds", measured.cpu_seconds},
          {"device_seconds", measured.device_seconds > 0 ? Json(measured.device_seconds) : Json()}};
}

}  // namespace

bool Result::was_tested() const {
  if (always_fails(verdict)) return true;
  for (const CheckOutcome& check : checks) {
    if (check.verdict == Verdict::inconclusive && check.name == kSensitivityCheck) return false;
  }
  return is_tested(verdict) || (verdict == Verdict::inconclusive && measured);
}

Json axes_json(const Case& c) {
  Case spelled_out = normalised(c);
  spelled_out.kv_heads = kv_head_count(spelled_out);
  Json axes = object_for(axis_table().size());
  for (const Axis& axis : axis_table()) {
    const int64_t value = axis.value_in(spelled_out);
    // Names are distinct, so there is no need to look each one up.
    Json& entry = axes.get_ref<Json::object_t&>().emplace_back(axis.name, nullptr).second;
    if (axis.takes.kind == AxisKind::flag && value <= 1) {
      entry = value != 0;
    } else if (axis.takes.kind == AxisKind::file || find_word(axis, value) != nullptr) {
      entry = value_text(axis, value);
    } else if (axis.takes.kind == AxisKind::real) {
      entry = std::bit_cast<double>(value);
    } else {
      entry = value;
    }
  }
  return axes;
}

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

ResultDraft::ResultDraft(const Result& result)
    : identity_(
          members_text({{"id", hex64(case_id(result.axes))}, {"impl", result.implementation}})),
      setting_("\"case\":" + dump(axes_json(result.axes), -1) + "," +
               members_text({{"device", text_or_null(result.device)},
                             {"gpu_index", result.gpu_index ? Json(*result.gpu_index) : Json()},
                             {"rounding", result.rounding},
                             {"in_scope", result.in_scope}})) {
  Json measured = measurement_json(result.measured.value_or(Measurement{}));
  if (!result.measured) {
    for (Json& value : measured) value = nullptr;
    measured["rows_checked"] = 0;
  }
  if (result.needle) measured["needle"] = needle_probe_json(*result.needle);
  measured_ = members_text(measured);
}

std::string ResultDraft::line(const Result& result) const {
  Json checks = object_for(result.checks.size());
  for (const CheckOutcome& check : result.checks) checks[check.name] = name_of(check.verdict);
  return fmt::format(R"({{{},"verdict":"{}","message":{},{},"checks":{},{},"repro":{}}})",
                     identity_, name_of(result.verdict), dump(result.message, -1), setting_,
                     dump(checks, -1), measured_, dump(result.repro, -1));
}

std::string result_line(const Result& result) {
  return ResultDraft(result).line(result);
}

}  // namespace attndiff
