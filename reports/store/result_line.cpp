#include "reports/store/result_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "cases/text.hpp"
#include "reports/store/case_json.hpp"
#include "reports/store/extension.hpp"
#include "reports/store/json_fields.hpp"
#include "reports/store/repro_migration.hpp"

namespace attndiff {
namespace line_fields {
namespace {

using namespace codec;

/// Enough for the longest list below.
constexpr size_t kMostFields = 24;
constexpr double kInfinite = std::numeric_limits<double>::infinity();

uint64_t read_hash(const JsonValue& value) {
  const std::string_view text = value.text();
  uint64_t hash = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, hash, 16);
  if (error != std::errc{} || rest != end) throw InputError(in_quotes(text) + " is not a hash");
  return hash;
}

constexpr Codec kHash{[](uint64_t hash) { return Json(hex64(hash)); },
                      [](const JsonValue& json, uint64_t& hash) {
                        if (!json.is_null()) hash = read_hash(json);
                      }};

constexpr Codec kCase{&axes_json,
                      [](const JsonValue& json, Case& c) { c = normalised(read_axes(json)); }};

constexpr Codec kTextOrNull{
    [](const std::string& text) { return text.empty() ? Json() : Json(text); },
    null_means("").read};

/// JSON has no number for an infinite error.
constexpr auto kError = null_means(kInfinite);

constexpr Codec kRelL2{[](const ErrorTally& errors) { return Json(errors.rel_l2()); },
                       [](const JsonValue& json, ErrorTally& errors) {
                         double rel_l2 = 0;
                         kError.read(json, rel_l2);
                         errors.squared_error = rel_l2 * rel_l2;
                         errors.squared_truth = 1;
                       }};

constexpr auto kVerdict = one_of(kVerdictNames, "verdict");

constexpr auto kOutputNames = [] {
  std::array<std::string_view, kOutputKinds.size()> names;
  std::ranges::transform(kOutputKinds, names.begin(), &OutputKind::name);
  return names;
}();
constexpr auto kOutput = null_unless([](Output) { return true; }, one_of(kOutputNames, "output"));

constexpr auto kRow = object_of([](auto& json, auto& row) {
  json.field_if(row.output != Output::out, "output", row.output, kOutput);
  json.field("sequence", row.sequence);
  json.field("head", row.head);
  const std::string_view position = kind_of(row.output).position;
  json.field_if(!position.empty(), position, row.query);
});

constexpr auto kSpan = null_unless([](const RowSpan& span) { return span.count > 0; },
                                   object_of([](auto& json, auto& span) {
                                     json.field("least", span.least, kRow);
                                     json.field("most", span.most, kRow);
                                   }));

constexpr auto kOutputErrors = object_of([](auto& json, auto& part) {
  auto& errors = part.errors;
  json.required("output", part.output, kOutput);
  json.field("rel_l2", errors, kRelL2);
  json.field("budget_ratio", errors.budget_ratio, kError);
  json.field("worst_row", errors.worst_row, kRow);
  json.field("rows_checked", errors.rows);
  json.field("rows_over_budget", errors.over_budget.count);
  json.field("over_budget_span", errors.over_budget, kSpan);
});

constexpr auto kVariable = checked(
    object_of([](auto& json, auto& value) { json.required("variable", value.text); }),
    [](const ShellCommand::Value& value) {
      if (!is_variable_name(value.text))
        throw InputError("this is damaged: " + in_quotes(value.text) + " is not a variable");
    });

constexpr Codec kFlagValue{[](const ShellCommand::Value& value) {
                             return value.is_variable ? kVariable.write(value) : Json(value.text);
                           },
                           [](const JsonValue& json, ShellCommand::Value& value) {
                             value.is_variable = json.type == JsonValue::Type::object;
                             if (value.is_variable) return kVariable.read(json, value);
                             json.get_to(value.text);
                           }};

constexpr auto kCommand =
    null_unless([](const ShellCommand& command) { return !command.program.empty(); },
                object_of([](auto& json, auto& command) {
                  json.required("program", command.program);
                  json.required("subcommand", command.subcommand);
                  json.field("cases", command.cases);
                  json.field("implementations", command.implementations);
                  json.field("flags", command.flags, map_of(kFlagValue));
                }));

// The parts of a line, in their order.

constexpr auto kIdentity = [](auto& json, auto& id, auto& result) {
  json.required("id", id, kHash);
  json.required("impl", result.implementation);
};

constexpr auto kOutcome = [](auto& json, auto& result) {
  json.required("verdict", result.verdict, kVerdict);
  json.field("message", result.message);
};

constexpr auto kSetting = [](auto& json, auto& result) {
  json.required("case", result.axes, kCase);
  json.field("device", result.device, kTextOrNull);
  json.field("gpu_index", result.gpu_index, kOptional);
  json.field("rounding", result.rounding);
  json.field("in_scope", result.in_scope);
};

constexpr auto kChecks = [](auto& json, auto& result) {
  json.field("checks", result.checks, map_of(kVerdict));
};

constexpr auto kMeasurement = [](auto& json, auto& measured) {
  auto& errors = measured.errors;
  json.field("rel_l2", errors, kRelL2);
  json.field("worst_row_rel_l2", errors.worst_row_rel_l2, kError);
  json.field("budget_ratio", errors.budget_ratio, kError);
  json.field("drift_ratio", errors.drift_ratio, kError);
  json.field("lse_ratio", errors.lse_ratio,
             null_unless([](double ratio) { return ratio >= 0; }, kPlain));
  json.field("worst_row", errors.worst_row, kRow);
  json.field("rows_checked", errors.rows);
  json.field("rows_screened", errors.screened_rows);
  json.field("oracle", measured.oracle, kTextOrNull);
  json.field("rows_total", measured.rows_total);
  json.field("rows_over_budget", errors.over_budget.count);
  json.field("over_budget_span", errors.over_budget, kSpan);
  json.field_if(!measured.outputs.empty(), "outputs", measured.outputs, list_of(kOutputErrors));
  json.field("output_hash", measured.output_hash, kHash);
  json.field("first_sequence_hash", measured.first_sequence_hash, kHash);
  json.field("bit_equal", measured.reruns_equal, kOptional);
  json.field("same_bits", measured.same_bits, map_of(kPlain));
  json.field("path", measured.path, kTextOrNull);
  json.field("kernels", measured.kernels,
             null_unless([](const auto& names) { return !names.empty(); }, kPlain));
  json.field("splits_used", measured.splits, kPositiveOrNull);
};

constexpr auto kTimes = [](auto& json, auto& measured) {
  json.field("wall_seconds", measured.wall_seconds);
  json.field("cpu_seconds", measured.cpu_seconds);
  json.field("device_seconds", measured.device_seconds, kPositiveOrNull);
};

constexpr auto kRerun = [](auto& json, auto& result) {
  json.derived("repro", [&] { return shell_line(result.repro); });
  json.field("command", result.repro, kCommand);
};

Json part_json(const auto& fields, const auto&... record) {
  FieldWriter writer(kMostFields);
  fields(writer, record...);
  return writer.take();
}

/// Without the braces.
std::string members_text(const Json& object) {
  std::string text = dump(object, -1);
  text.pop_back();
  text.erase(0, 1);
  return text;
}

/// Without an output, the line has the same fields.
Json measured_json(const auto& fields, const Result& result) {
  if (result.measured) return part_json(fields, *result.measured);
  Json json = part_json(fields, Measurement{});
  for (Json& value : json) value = nullptr;
  return json;
}

Json findings_json(const Result& result) {
  Json json = measured_json(kMeasurement, result);
  if (!result.measured) json["rows_checked"] = 0;
  if (result.extension == nullptr) return json;
  if (result.extension->searches()) {
    json[std::string(result.extension->command)] = result.extension->write_result(result);
  } else {
    json.update(result.extension->write_result(result));
  }
  return json;
}

JsonDocument document_of(std::string_view line) {
  try {
    return JsonDocument(without_default_axes(line));
  } catch (const InputError&) {
    // Again, for an error that has the column in the line as it is stored.
    return JsonDocument(line);
  }
}

}  // namespace
}  // namespace line_fields

ResultDraft::ResultDraft(const Result& result) {
  using namespace line_fields;
  identity_ = members_text(part_json(kIdentity, case_id(result.axes), result));
  setting_ = members_text(part_json(kSetting, result));
  findings_ = members_text(findings_json(result));
}

std::string ResultDraft::line(const Result& result) const {
  using namespace line_fields;
  const auto part = [&](const auto& fields) { return members_text(part_json(fields, result)); };
  return fmt::format("{{{},{},{},{},{},{},{}}}", identity_, part(kOutcome), setting_, part(kChecks),
                     findings_, members_text(measured_json(kTimes, result)), part(kRerun));
}

std::string result_line(const Result& result) {
  return ResultDraft(result).line(result);
}

void ParsedResult::check_id() const {
  // Ids leave out defaults, so this lets through an unknown axis only where it has no effect.
  if (case_id(result.axes) != id)
    throw InputError("the id is not that of the case; a newer attndiff may have written it");
}

Result parse_result(std::string_view line, const Extension* extension) {
  ParsedResult parsed(line, extension);
  parsed.check_id();
  return std::move(parsed.result);
}

ParsedResult::ParsedResult(std::string_view line, const Extension* extension, const Case* known) {
  using namespace line_fields;
  const JsonDocument document =
      known != nullptr ? JsonDocument(without_axes(line)) : document_of(line);
  const JsonValue& object = document.root();
  const FieldReader json(object);
  kSetting(json, result);
  if (known != nullptr) result.axes = *known;
  kIdentity(json, id, result);
  kOutcome(json, result);
  kChecks(json, result);
  if (json.has("output_hash")) {
    kMeasurement(json, result.measured.emplace());
    kTimes(json, *result.measured);
    // Null stands both for an infinite error and for a log-sum-exp that was not asked for.
    double& lse_ratio = result.measured->errors.lse_ratio;
    const auto fails_lse = [](const CheckOutcome& check) {
      return check.name == "lse" && check.verdict == Verdict::wrong;
    };
    if (lse_ratio < 0 && std::ranges::any_of(result.checks, fails_lse)) lse_ratio = kInfinite;
  }
  kRerun(json, result);
  if (!json.has("command")) {
    std::string repro;
    json.field("repro", repro);
    result.repro = command_of_repro(repro);
  }
  if (extension != nullptr && !extension->searches()) {
    result.extension = extension;
    extension->read_result(object, result);
  } else if (extension != nullptr && json.has(extension->command)) {
    result.extension = extension;
    json.field(extension->command, result, Codec{extension->write_result, extension->read_result});
  }
}

}  // namespace attndiff
